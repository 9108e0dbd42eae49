"""The detector's speed beside SAM ViT-B's grid of prompts with its defaults, both in float32.

python benchmarks/detector_speed.py [--data FOLDER] [--no-sam]
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cyclopts
import numpy as np
import psutil
import tifffile
from detector import DATA, final_outlines, public_data

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.settings.sam import SamSettings
from napari_particlesize.measure.scores import outline_f1, size_bias
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.workflow.store import read_result

LARGE = Scene(shape=(4096, 4096), count=3000, size=25)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def grid_seconds(image: Image) -> float:
    """Return the time of the grid on an image, with its model loaded."""
    from segment_anything import SamAutomaticMaskGenerator

    from napari_particlesize.models import sam1
    from napari_particlesize.models.sam_weights import locate

    grid = SamAutomaticMaskGenerator(sam1.load("vit-b", locate(SamSettings(model="vit-b"))))
    grey = (255 * (image - image.min()) / np.ptp(image)).astype(np.uint8)
    return seconds(grid.generate, np.repeat(grey[..., None], 3, 2))


def peak_bytes(command: list[object]) -> int:
    """Run a command, and return the most memory that it and its children held at once."""
    process, peak = psutil.Popen([str(part) for part in command], stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    assert process.returncode == 0
    return peak


def main(*, data: Path = DATA, sam: bool = True) -> None:
    """Time EMPS images, and the whole command on a large frame. The grid takes minutes for each."""

    def beside_grid(ours: float, image: Image) -> str:
        if not sam:
            return ""
        theirs = grid_seconds(image)
        return f"; the grid {theirs:.0f} s, {theirs / ours:.0f} times as long"

    images = [image for _, image, _ in public_data.emps(data, "validation")][::3]
    final_outlines(images[0])
    ours = float(np.mean([seconds(final_outlines, image) for image in images]))
    print(f"EMPS, with edges refined: {ours:.2f} s an image{beside_grid(ours, images[0])}", flush=True)

    image, truth = simulate(LARGE, seed=1000)
    with tempfile.TemporaryDirectory() as scratch:
        frame, out = Path(scratch, "frame.tif"), Path(scratch, "result")
        tifffile.imwrite(frame, (image.clip(0) * 20_000).astype(np.uint16))
        start = time.perf_counter()
        peak = peak_bytes([Path(sys.executable).with_name("particlesize"), "analyze", frame, "--out", out])
        ours = time.perf_counter() - start
        found = read_result(out / "images/frame.tif").particles.outlines
    print(
        f"4096 × 4096, {len(truth)} particles, the whole command: F1 {outline_f1(found, truth.outlines):.4f},"
        f" ECD bias {size_bias(found, truth.outlines):+.1%}, {peak / 1e9:.1f} GB, {ours:.1f} s"
        + beside_grid(ours, image)
    )


if __name__ == "__main__":
    cyclopts.run(main)
