"""Finding SAM's weights on this computer, or fetching them once, and again if they are damaged."""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.utils import tqdm

from napari_particlesize.core.errors import Cancelled, NoModel, NotWritten, is_disk_full
from napari_particlesize.core.files import checksum
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.settings.sam import SamName, SamSettings


class Release(NamedTuple):
    """A model's repository under `facebook/` on the Hugging Face hub, its revision and its weights' hash."""

    name: str
    revision: str
    sha256: str

    @property
    def repository(self) -> str:
        return f"facebook/{self.name}"


RELEASES: dict[SamName, Release] = {
    "sam2.1-tiny": Release(
        "sam2.1-hiera-tiny",
        "de431c4043854a71d8101e17995dfe596bf101a5",
        "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    ),
    "sam2.1-small": Release(
        "sam2.1-hiera-small",
        "ee5bba1d82bb8749febdf90f45e84b687142ba03",
        "0a4067b11ce1e23d5229203f11c718a823060d15a4b23fa2372a7d4b77cbbc60",
    ),
    "sam2.1-base-plus": Release(
        "sam2.1-hiera-base-plus",
        "b7320756a13354e7530a63935656d35b2f91a290",
        "2012733a0de5d03efd1bba550a2847c4551be9ef2e0d497c83074df66189f780",
    ),
    "sam2.1-large": Release(
        "sam2.1-hiera-large",
        "665f8e2ad61cf5f53d65644ff27c8ee525124610",
        "dc407dce21301fd94abb395c5099b4f2c455fdc8a8f261ac3d0ea6d4cd197230",
    ),
    "vit-b": Release(
        "sam-vit-base",
        "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f",
        "892c410e496344e527255ccdcb2cb7244a609acb5389c7c4fdba1288f861c579",
    ),
    "vit-l": Release(
        "sam-vit-large",
        "6851e0441005b0fb96f2cc4dfac472f3d1b14af1",
        "a57e1b13cd1545938dfcbc9fb26df7f60de6650237a9383382a874a623564b81",
    ),
    "vit-h": Release(
        "sam-vit-huge",
        "87aecf0df4ce6b30cd7de76e87673c49644bdf67",
        "edfb0462392541fca9af44ff039bfb32dbd0c939997f3abb77a26e23af7afd7c",
    ),
}

CONFIG, WEIGHTS = FILES = ("config.json", "model.safetensors")


def weights_folder() -> Path:
    """Return the folder into which users may copy weights by hand."""
    default = platformdirs.user_data_path("napari-particlesize", appauthor=False) / "weights"
    return Path(os.environ.get("PARTICLESIZE_WEIGHTS") or default)


def locate(settings: SamSettings, progress: Progress = silent) -> Path:
    """Return the weights file. The network is used only if no sound one is on this computer or named.

    Copies of a release are checked against its hash. A named file, or a named folder that is not called
    after the release, may hold the user's own weights, and is checked only by loading it.
    """
    release, named = RELEASES[settings.model], settings.weights
    if named and named.is_file():
        return named
    copied = (named or weights_folder()) / release.name
    if named and named.name == release.name and not copied.is_dir():
        copied = named
    if _is_sound(copied, release):
        return copied / WEIGHTS
    advice = f"copy {CONFIG} and {WEIGHTS} from https://huggingface.co/{release.repository} into {copied}."
    damaged = f"The weights in {copied} are damaged" if _is_complete(copied) else ""
    if named:
        if not damaged and _is_complete(named):
            return named / WEIGHTS
        raise NoModel(f"{damaged or f'{named} holds no weights for {settings.model}'}: {advice}")

    cached = try_to_load_from_cache(release.repository, WEIGHTS, revision=release.revision)
    if isinstance(cached, str) and _is_sound(Path(cached).parent, release):
        return Path(cached)
    failure = f"{settings.model} could not be downloaded: go online, or {advice}"
    try:
        weights = _download(settings.model, progress)
    except Cancelled:
        raise
    except Exception as error:
        if isinstance(error, OSError) and (is_disk_full(error) or isinstance(error, PermissionError)):
            raise NotWritten(Path(constants.HF_HUB_CACHE, release.name), error) from error
        raise NoModel(f"{damaged}, and {failure}" if damaged else failure) from error
    if not _is_sound(weights.parent, release):
        raise NoModel(f"{settings.model} was damaged on its way here: try again, or {advice}")
    return weights


def _download(model: SamName, progress: Progress) -> Path:
    """Fetch a release into the hub's cache, over whatever is there, and return its weights."""
    repository, revision = RELEASES[model].repository, RELEASES[model].revision

    class Bar(tqdm):
        done = 0.0

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            self.done += n or 0
            progress(min(1, self.done / (self.total or float("inf"))), f"Downloading {model}")

    # With no network this fails at once, whereas a download tries again for half a minute.
    get_hf_file_metadata(hf_hub_url(repository, CONFIG, revision=revision))
    files = [
        hf_hub_download(repository, name, revision=revision, force_download=True, tqdm_class=Bar)
        for name in FILES
    ]
    return Path(files[-1])


def _is_complete(folder: Path) -> bool:
    return all((folder / name).is_file() for name in FILES)


def _is_sound(folder: Path, release: Release) -> bool:
    try:
        json.loads((folder / CONFIG).read_bytes())
        state = (folder / WEIGHTS).stat()
        return _checksum(folder / WEIGHTS, state.st_size, state.st_mtime_ns) == release.sha256
    except OSError, ValueError:
        return False


@cache
def _checksum(path: Path, size: int, modified: int) -> str:
    """Every prompt asks for the weights, so a file is read again only once it has changed."""
    return checksum(path)
