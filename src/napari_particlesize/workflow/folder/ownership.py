"""Which files of a folder are ours to replace. A user's own files are never touched."""

import codecs
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from napari_particlesize.core.errors import ParticleSizeError, WrongCall
from napari_particlesize.core.recipe import read_recipe
from napari_particlesize.workflow.folder.entries import RECIPE, is_result_folder

PARTICLES, SUMMARY, REPORT = "particles.csv", "summary.json", "report.html"

_TABLE_START = codecs.BOM_UTF8 + b"sample,image,frame,"


def claim(folder: Path, tables: Iterable[str] = ()) -> None:
    """Refuse a folder in which results, or these tables of a method, would replace files of the user's."""
    if folder.exists() and not folder.is_dir():
        raise WrongCall(f"{folder} is a file: name a folder for the results.")
    foreign = [name for name in tables if (folder / name).exists() and not is_our_table(folder / name)]
    if not is_result_folder(folder) and not _is_our_summary(folder / SUMMARY):
        foreign += [name for name in (PARTICLES, SUMMARY, REPORT) if (folder / name).exists()]
        foreign += [RECIPE] if (folder / RECIPE).exists() and not _is_recipe(folder / RECIPE) else []
    _refuse(foreign, folder)


def claim_for_comparison(folder: Path) -> None:
    """Refuse a folder in which a comparison would replace files of the user's."""
    with suppress(OSError, ValueError, TypeError):
        if {"format", "size", "weighting"} <= set(json.loads((folder / "comparison.json").read_bytes())):
            return
    _refuse([name for name in ("comparison.html", "comparison.json") if (folder / name).exists()], folder)


def _refuse(foreign: list[str], folder: Path) -> None:
    if foreign:
        raise WrongCall(
            f"The results would replace your own {', '.join(foreign)} in {folder}: choose another folder."
        )


def is_our_table(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_TABLE_START)) == _TABLE_START
    return False


def _is_our_summary(path: Path) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return "napari-particlesize" in json.loads(path.read_bytes())["versions"]
    return False


def _is_recipe(path: Path) -> bool:
    with suppress(ParticleSizeError):
        return bool(read_recipe(path).model_fields_set)
    return False
