"""Finding and reading text with the two PP-OCR networks that come inside the rapidocr wheel.

They run on onnxruntime directly, because rapidocr's own pipeline imports OpenCV, which clashes with
Qt, and can download models.
"""

from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.io.printed.picture import Picture, Rect

_LINE_HEIGHT = 48
_ALPHABET = "".join(map(chr, range(32, 127))) + "µμÅ\u212bå⁻¹²×"
_ALIKE = str.maketrans("µμ\u212båOo", "uuÅÅ00")
"""Characters between which the network splits its vote, and which mean the same in a length."""


@dataclass(frozen=True)
class Line:
    """A line of text, with each character's x position and probability. µ reads as u, and O as 0.

    `points` holds the chance that a decimal point or comma follows each character. `chances` is the network's
    output, a row for each step along the line, and `steps` says where in it each character starts.
    """

    text: str
    rect: Rect
    xs: np.ndarray
    probabilities: np.ndarray
    points: np.ndarray
    chances: np.ndarray
    steps: np.ndarray

    def place(self, start: int, stop: int) -> Rect:
        """Return the part of the rectangle that these characters take."""
        margin = 0.5 * self.rect.height
        return self.rect & replace(self.rect, x0=self.xs[start] - margin, x1=self.xs[stop - 1] + 1.2 * margin)

    def chance_of(self, word: str, start: int, stop: int) -> float:
        """Return the probability that these characters are really `word`, in any case and spacing.

        This is the forward pass of connectionist temporal classification (Graves et al. 2006).
        """
        characters = _alphabet()[2]
        last = self.steps[stop] if stop < len(self.steps) else len(self.chances)
        chances = self.chances[self.steps[start] : last]
        states = [{"", " "}]  # A blank, then each letter with a blank after it.
        for letter in word:
            states += [{letter, letter.upper()}, states[0]]
        emitted = np.array(
            [
                chances[:, [characters.index(c) for c in state if c in characters]].sum(axis=1)
                for state in states
            ]
        ).T
        # A path stays, moves on, or skips the blank between two different letters.
        skips = np.diag([float(a != b) for a, b in zip(states, states[2:], strict=False)], 2)
        moves, paths = np.eye(len(states)) + np.eye(len(states), k=1) + skips, np.eye(len(states))[0]
        for step in emitted:
            paths = step * (paths @ moves)
        return float(paths[-2:].sum())


def find_lines(picture: Picture, rect: Rect, zoom: float) -> list[Rect]:
    """Return tight rectangles around the lines of text in `rect`; text should zoom to 10 to 70 px high."""
    pixels, rect = picture.crop(rect, zoom)
    width, height = (32 * max(1, round(side * zoom / 32)) for side in (rect.width, rect.height))
    chances = _session("det").run(None, {"x": _tensor(pixels, width, height)})[0][0, 0]
    cores, _ = ndimage.label(chances > 0.3)
    x_scale, y_scale = rect.width / width, rect.height / height
    lines = []
    for index, (rows, columns) in enumerate(ndimage.find_objects(cores), 1):
        inside = cores[rows, columns] == index
        if min(inside.shape) >= 3 and chances[rows, columns][inside].mean() > 0.5:
            core = Rect(
                rect.x0 + columns.start * x_scale,
                rect.y0 + rows.start * y_scale,
                rect.x0 + columns.stop * x_scale,
                rect.y0 + rows.stop * y_scale,
            )
            # The network marks each line shrunk by a margin that grows with area over perimeter.
            margin = 0.6 * core.width * core.height / (core.width + core.height)
            lines.append(core.grown(margin, margin))
    return _joined(lines)


def _joined(words: list[Rect]) -> list[Rect]:
    """Join rectangles that continue each other, as the network may part a number from its unit."""
    lines: list[Rect] = []
    for word in sorted(words, key=lambda rect: rect.x0):
        for index, line in enumerate(lines):
            x_gap, y_gap = line.gaps(word)
            low, high = sorted((line.height, word.height))
            if x_gap < 0.9 * high and y_gap < -0.7 * low and low > 0.55 * high and word.x1 > line.x1:
                lines[index] = line | word
                break
        else:
            lines.append(word)
    return lines


def read_line(picture: Picture, rect: Rect) -> Line:
    """Read the one line of text that fills `rect`."""
    pixels, place = picture.crop(rect, _LINE_HEIGHT / rect.height)
    width = int(np.clip(8 * round(_LINE_HEIGHT * place.width / place.height / 8), 16, 1600))
    chances = _session("rec").run(None, {"x": _tensor(pixels, width, _LINE_HEIGHT)})[0][0]
    columns, merge, characters = _alphabet()
    chances = chances[:, columns] @ merge
    best = chances.argmax(axis=1)
    # Each step names a character or a blank, and a character may last several steps.
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    peaks = np.maximum.reduceat(chances.max(axis=1), starts)
    kept = best[starts] > 0
    xs = place.x0 + (starts[kept] + 0.5) * place.width / len(best)
    point = chances[:, [characters.index("."), characters.index(",")]].sum(axis=1)
    points = np.maximum.reduceat(point, starts[kept]) if kept.any() else point[:0]
    text = "".join(characters[index] for index in best[starts[kept]])
    return Line(text, rect, xs, peaks[kept], points, chances, starts[kept])


def _tensor(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    values = np.nan_to_num(np.atleast_3d(pixels).astype(np.float32), posinf=0, neginf=0)
    planes = np.stack(
        [
            np.asarray(Image.fromarray(p).resize((width, height), Image.Resampling.BICUBIC))
            for p in np.moveaxis(values, -1, 0)
        ]
    )
    low, high = np.percentile(planes[:, ::2, ::2], [0.1, 99.9])
    scaled = np.clip((planes - low) / (high - low or 1) * 2 - 1, -1, 1)
    return np.ascontiguousarray(np.broadcast_to(scaled[::-1], (1, 3, height, width)), np.float32)


@cache
def _session(task: str) -> Any:
    import onnxruntime

    package = find_spec("rapidocr")
    models = (
        sorted(Path(package.origin).parent.glob(f"models/*_{task}_*.onnx"))
        if package and package.origin
        else []
    )
    if not models:
        raise ParticleSizeError(
            "The models that read scale bars are missing: reinstall the rapidocr package."
        )
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1  # The inputs are small, and a batch runs several images at once.
    return onnxruntime.InferenceSession(models[-1], options, providers=["CPUExecutionProvider"])


@cache
def _alphabet() -> tuple[list[int], np.ndarray, list[str]]:
    """Return the outputs that matter, a matrix that sums look-alikes, and the characters, blank first."""
    known = ["", *_session("rec").get_modelmeta().custom_metadata_map["character"].splitlines(), " "]
    columns = [index for index, character in enumerate(known) if character in _ALPHABET]
    characters, merged = np.unique([known[index].translate(_ALIKE) for index in columns], return_inverse=True)
    return columns, np.eye(len(characters), dtype=np.float32)[merged], characters.tolist()
