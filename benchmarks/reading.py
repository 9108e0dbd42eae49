"""Opening files and reading scale bars, beside the bare libraries.

    python benchmarks/reading.py [DATA]

DATA is the folder of public test data. Times are CPU times, with one thread on both sides.
"""

import csv
import importlib
import math
import os
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import mrcfile
import numpy as np
import PIL.Image
import tifffile
from drawn_bars import draw_bar, specimen

from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.io.printed import read_printed
from napari_particlesize.io.read import Refused, read

LIBRARIES = {"dm3": "digitalmicrograph", "dm4": "digitalmicrograph", "emd": "emd", "ser": "tia", "emi": "tia"}


def seconds(function, *arguments, repeats=3):
    """Return the least CPU time of a few calls."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def load(path):
    return [np.asarray(micrograph.data) for micrograph in read(path)]


def bare_load(path):
    """Read pixels and metadata with the library that one would otherwise use."""
    suffix = path.suffix.lower()[1:]
    if suffix == "mrc":
        with mrcfile.open(path, permissive=True) as file:
            return file.data, file.voxel_size
    if suffix == "png":
        return np.asarray(PIL.Image.open(path))
    reader = importlib.import_module(f"rsciio.{LIBRARIES.get(suffix, 'tiff')}").file_reader
    return reader(
        str(path), **({"select_type": "images", "load_SI_image_stack": True} if suffix == "emd" else {})
    )


def opening(data, scratch):
    print("Opening, with all pixels: ours / bare library")
    groups = {}
    for path in sorted((data / "formats").iterdir()):
        try:
            read(path)
        except Refused:
            continue
        groups.setdefault(f"public {path.suffix.lower()}", []).append(path)
    large = specimen(np.random.default_rng(0), (4096, 4096), 120).astype(np.uint16) * 16
    for name, write in {
        "4096² .tif": lambda path: tifffile.imwrite(path, large),
        "4096² LZW .tif": lambda path: tifffile.imwrite(path, large, compression="lzw"),
        "64 × 512² LZW .tif": lambda path: tifffile.imwrite(
            path, large.reshape(64, 512, 512), compression="lzw"
        ),
        "4096² .mrc": lambda path: mrcfile.write(path, large, voxel_size=2),
        "4096² .png": lambda path: PIL.Image.fromarray(large).save(path, compress_level=1),
    }.items():
        write(scratch / name)
        groups[name] = [scratch / name]
    for name, paths in groups.items():
        ours, bare = (sum(seconds(function, path) for path in paths) for function in (load, bare_load))
        print(
            f"  {name:<20}{len(paths):>3} files {ours * 1e3:7.1f} / {bare * 1e3:7.1f} ms = {ours / bare:.2f}"
        )


def whole_image_ocr():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import rapidocr

    models = Path(rapidocr.__file__).with_name("models")
    options = {
        f"{task}.model_path": str(next(models.glob(f"*_{task.lower()}_*.onnx")))
        for task in ("Det", "Cls", "Rec")
    }
    options |= {"EngineConfig.onnxruntime.intra_op_num_threads": 1, "Global.log_level": "error"}
    return rapidocr.RapidOCR(params=options)


def speed(figures):
    ocr = whole_image_ocr()
    ours = sum(seconds(read_printed, figure, repeats=2) for figure in figures) / len(figures)
    theirs = sum(seconds(ocr, figure.data, repeats=2) for figure in figures) / len(figures)
    print(f"Reading a bar: {ours * 1e3:.0f} ms; whole-image RapidOCR takes {theirs / ours:.1f}× as long")
    for side in (512, 4096):
        plain = Micrograph(specimen(np.random.default_rng(1), (side, side), 120))
        ours, theirs = seconds(read_printed, plain), seconds(ocr, plain.data, repeats=1)
        print(
            f"No bar, {side}²: {ours * 1e3:.0f} ms, {ours / theirs:.1%} of RapidOCR's {theirs * 1e3:.0f} ms"
        )


def verdict(micrograph, length_nm, length_px):
    """Judge a reading: right within 2% or 2 px, wrong, or none."""
    if (bar := read_printed(micrograph).scale_bar) is None:
        return "none" if length_nm else "rightly none"
    measured = math.dist(bar.start, bar.end) * (length_nm or 0) / bar.length_nm
    return "right" if length_nm and abs(measured - length_px) <= max(2, 0.02 * length_px) else "wrong"


def main():
    warnings.simplefilter("ignore")
    data = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2] / "shared" / "data"
    with tempfile.TemporaryDirectory() as scratch:
        opening(data, Path(scratch))
    with (data / "emps" / "scalebars.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["status"] != "ambiguous"]
    figures = [read(data / "emps" / "images" / f"{row['id']}.png")[0] for row in rows]
    speed(figures[:8])
    lengths = [(float(row["nm_per_px"] or 0), float(row["bar_px"] or 0)) for row in rows]
    found = (verdict(figure, nm * px, px) for figure, (nm, px) in zip(figures, lengths, strict=True))
    print("EMPS figures:", dict(Counter(found)))
    drawn = map(draw_bar, range(10_000, 10_200))
    found = (
        verdict(Micrograph(bar.pixels, bar.pixels.ndim == 3), bar.length_nm, bar.length_px) for bar in drawn
    )
    print("Drawn bars:", dict(Counter(found)))


if __name__ == "__main__":
    main()
