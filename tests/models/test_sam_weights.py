import hashlib
import os
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
import tifffile
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from napari_particlesize import api
from napari_particlesize.cli.weights import weights as weights_command
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.settings.sam import SamSettings
from napari_particlesize.methods.sam_window import Window
from napari_particlesize.models import sam1, sam_weights
from napari_particlesize.models.sam import load_sam


class NoFloat64(TorchDispatchMode):
    """Behaves like Apple's GPUs."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        assert getattr(result, "dtype", None) != torch.float64, function
        return result


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """No cache and no network; returns the real weights and the downloads that were tried."""
    weights, tried = sam_weights.locate(SamSettings()), []

    def download(*args, **kwargs):
        tried.append(args)
        raise ConnectionError

    for function in ("get_hf_file_metadata", "hf_hub_download"):
        monkeypatch.setattr(sam_weights, function, download)
    monkeypatch.setattr(sam_weights, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setenv("PARTICLESIZE_WEIGHTS", str(tmp_path))
    return weights, tried


def disc_area(sam, discs):
    window = Window(sam, discs([(100, 60, 30)], (128, 256)).astype(np.float32), (0, 0, 256, 128))
    logits, scores = window.ask(boxes=[(68, 28, 132, 92)], several=False)
    return window.mask(logits[0, 0], scores[0, 0]).outline.area


def test_failed_download_names_the_file_and_where_to_put_it(offline, tmp_path):
    with pytest.raises(ParticleSizeError, match=r"model\.safetensors") as failure:
        load_sam(SamSettings())
    assert str(tmp_path / "sam2.1-hiera-tiny") in str(failure.value)


def test_missing_weights_stop_a_batch_at_its_first_image(offline, tmp_path):
    for name in "abc":
        tifffile.imwrite(tmp_path / f"{name}.tif", np.eye(64, dtype=np.uint8))
    with pytest.raises(ParticleSizeError, match="could not be downloaded"):
        api.run_batch([tmp_path], tmp_path / "out", api.Recipe(method="sam-grid"))
    assert (len(offline[1]), (tmp_path / "out").exists()) == (1, False)


def test_a_hub_that_does_not_answer_is_one_sentence_and_is_not_tried_again(tmp_path, python):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        places = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE", "PARTICLESIZE_WEIGHTS"), str(tmp_path))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}", "no_proxy": "127.0.0.1"}
        code = "from napari_particlesize.cli.main import main; main()"
        ended = python(code, "weights", tmp_path / "carried", env=os.environ | places | hub)
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1)
    assert ended.stderr.startswith("sam2.1-tiny could not be downloaded")


def test_weights_copied_by_hand_work_with_no_download_and_no_float64(offline, tmp_path, discs):
    weights, tried = offline
    (tmp_path / "sam2.1-hiera-tiny").symlink_to(weights.parent)
    sam = load_sam(SamSettings())
    with NoFloat64():
        assert disc_area(sam, discs) == pytest.approx(np.pi * 900, rel=0.1)
    assert not tried


def test_broken_weights_are_named(offline, tmp_path):
    weights, _ = offline
    (tmp_path / "config.json").write_bytes(weights.with_name("config.json").read_bytes())
    with weights.open("rb") as whole:
        (tmp_path / "model.safetensors").write_bytes(whole.read(100_000))
    with pytest.raises(ParticleSizeError, match="damaged"):
        load_sam(SamSettings(weights=tmp_path))


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A hub on this computer that serves small made-up weights, and an empty cache; returns its files."""
    files = {"config.json": b"{}", "model.safetensors": bytes(range(256)) * 40}
    release = sam_weights.RELEASES["sam2.1-tiny"]
    release = release._replace(sha256=hashlib.sha256(files["model.safetensors"]).hexdigest())

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = self.path.rpartition("/")[2]
            self.send_response(200 if name in files else 404)
            self.send_header("X-Repo-Commit", release.revision)
            self.send_header("ETag", hashlib.sha256(name.encode()).hexdigest())
            self.send_header("Content-Length", str(len(content := files.get(name, b""))))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(sam_weights.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(sam_weights.constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(sam_weights.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setitem(sam_weights.RELEASES, "sam2.1-tiny", release)
        monkeypatch.setenv("PARTICLESIZE_WEIGHTS", str(tmp_path / "by-hand"))
        yield files
        server.shutdown()


@pytest.mark.parametrize("name", sam_weights.FILES)
@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:-1] + b"?"], ids=["half", "a byte"]
)
def test_a_damaged_download_is_fetched_again_before_it_is_handed_on(hub, tmp_path, name, damage):
    cached = sam_weights.locate(SamSettings()).with_name(name)
    cached.write_bytes(damage(hub[name]))
    os.utime(cached, (0, 0))  # The clock of a file system may not have ticked yet.
    assert weights_command(tmp_path / "carry") == 0
    assert (tmp_path / "carry/sam2.1-hiera-tiny" / name).read_bytes() == cached.read_bytes() == hub[name]


def test_weights_that_arrive_damaged_are_not_handed_on(hub, tmp_path):
    hub["model.safetensors"] = b"<html>Sign in to the guest network</html>"
    with pytest.raises(ParticleSizeError, match="damaged on its way"):
        weights_command(tmp_path / "carry")
    assert not (tmp_path / "carry").exists()


def test_a_damaged_copy_is_refused_if_it_is_named_and_passed_over_if_not(hub, tmp_path):
    weights_command(tmp_path / "by-hand")
    (copy := tmp_path / "by-hand/sam2.1-hiera-tiny/model.safetensors").write_bytes(b"half")
    for named in copy.parents[:2]:
        with pytest.raises(ParticleSizeError, match="are damaged: copy"):
            sam_weights.locate(SamSettings(weights=named))
    assert sam_weights.locate(SamSettings()).read_bytes() == hub["model.safetensors"]


def test_vit_b_runs_from_the_hubs_weights_saved_as_a_pth_file(tmp_path, discs):
    model = sam1.load("vit-b", sam_weights.locate(SamSettings(model="vit-b")))
    torch.save(model.state_dict(), path := tmp_path / "sam_vit_b.pth")
    sam = load_sam(SamSettings(model="vit-b", weights=path))
    path.unlink()
    assert disc_area(sam, discs) == pytest.approx(np.pi * 900, rel=0.1)
