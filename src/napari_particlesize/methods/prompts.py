"""SAM under the mouse: outlines from points and boxes, at a scale that suits the particle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from napari_particlesize.core.arrays import Image, Outlines
from napari_particlesize.core.micrograph import Box
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.prompt import Point, Prompt
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.measure.descriptors import solidity
from napari_particlesize.methods.detector.detection import detect
from napari_particlesize.methods.sam_window import Mask, Window
from napari_particlesize.models.sam import INPUT, Sam

_SMALLEST_SIDE = 256
_CACHED_WINDOWS = 12  # 16 MB each
_SMALLEST_SEEN = 16  # A particle needs this many of SAM's pixels across; a smaller one is looked at closer.


class Prompter:
    """Answers prompts on one frame. It encodes square windows of it, and keeps the recent ones.

    Windows have sides of 256 px times a power of two and lie on a grid of half their side, so that
    neighbouring clicks share one.
    """

    def __init__(self, sam: Sam, image: Image) -> None:
        self.sam = sam
        self.image = image
        self._windows: dict[Box, Window] = {}
        self._detections: dict[Box, Outlines] = {}

    def prepare(self, centre: Point, view: float = INPUT, progress: Progress = silent) -> Particles:
        """Encode ahead of a click near `centre`, when the user sees `view` pixels across.

        Returns what the detector sees there, which is also how a boxed group is told from one particle.
        """
        window = self._window([centre], min(view, INPUT), progress)
        return Particles.from_outlines(self._detected(window, progress))

    def segment(self, prompt: Prompt, view: float = INPUT, progress: Progress = silent) -> Particles:
        """Return the particle that a prompt points at, or each particle of a boxed group."""
        window = self._window(prompt.points, min(view, INPUT), progress)
        mask = self._answer(window, prompt)
        if prompt.box and not prompt.inside and len(members := self._members(window, prompt, mask, progress)):
            return self._particles(self._each(members, view, progress))
        # A particle may be larger than the window, or too small for it.
        wider, seen = mask, window
        while _is_lost(wider) and not prompt.box and seen.side < max(self.image.shape):
            seen = self._window(prompt.points, 4 * seen.side, progress, exactly=True)
            if not _is_lost(wider := self._answer(seen, prompt)) and not wider.background:
                mask, window = wider, seen
        small = np.sqrt(mask.outline.area) * INPUT / window.side < _SMALLEST_SEEN
        if (small or mask.background) and window.side > _SMALLEST_SIDE:
            closer = self._answer(
                self._window(prompt.points, window.side / 4, progress, exactly=True), prompt
            )
            mask = mask if closer.background or closer.cut else closer
        return self._particles([] if mask.background else [mask])

    def _answer(self, window: Window, prompt: Prompt) -> Mask:
        points = [*prompt.inside, *prompt.outside]
        logits, scores = window.ask(
            points=[points] if points else None,
            labels=[[1] * len(prompt.inside) + [0] * len(prompt.outside)] if points else None,
            boxes=[prompt.box] if prompt.box else None,
            several=prompt.box is None,
        )
        at = prompt.inside[0] if prompt.inside else None
        masks = [window.mask(*answer, at=at) for answer in zip(logits[0], scores[0], strict=True)]
        if prompt.box:  # What keeps to the box is meant, however much of the window it takes.
            (mask,) = masks
            spilt = (mask.outline - shapely.box(*prompt.box)).area > mask.outline.area / 2
            return Mask(mask.outline, mask.score, mask.share, background=mask.background and spilt)
        return max(masks, key=lambda mask: _rank(mask, prompt))

    def _members(self, window: Window, prompt: Prompt, mask: Mask, progress: Progress) -> Outlines:
        """Return the detector's particles in a box that holds a group; none if it holds one particle."""
        assert prompt.box
        box = shapely.box(*prompt.box)
        detected = self._detected(window, progress)
        near = detected[shapely.intersects(detected, box)]
        inside = near[shapely.area(near & box) > 0.8 * shapely.area(near)]
        if not mask.background and (len(inside) < 2 or _is_one_particle(box, mask, near, inside)):
            return near[:0]
        x, y = np.reshape(prompt.outside, (-1, 2)).T
        return inside[~shapely.intersects_xy(inside[:, None], x, y).any(axis=1)]

    def _each(self, members: Outlines, view: float, progress: Progress) -> list[Mask]:
        """Prompt with each member's own box."""
        by_window: dict[Box, list[Any]] = {}
        for bounds in shapely.bounds(members):
            box = self._box(bounds.reshape(2, 2), min(view, INPUT), exactly=False)
            by_window.setdefault(box, []).append(bounds)
        masks: list[Mask] = []
        for box, boxes in by_window.items():
            window = self._encoded(box, progress)
            for first in range(0, len(boxes), 4):
                progress(len(masks) / len(members), f"Outlining {len(members)} particles")
                logits, scores = window.ask(boxes=boxes[first : first + 4], several=False)
                masks += [window.mask(*answer) for answer in zip(logits[:, 0], scores[:, 0], strict=True)]
        return masks

    def _particles(self, masks: Sequence[Mask]) -> Particles:
        masks = [mask for mask in masks if mask.outline.area > 1]
        scores = np.clip([mask.score for mask in masks], 0, 1)
        return Particles.from_outlines([m.outline for m in masks], origin="prompted", confidence=scores)

    def _window(self, points: Any, side: float, progress: Progress, *, exactly: bool = False) -> Window:
        return self._encoded(self._box(np.asarray(points, float), side, exactly=exactly), progress)

    def _box(self, points: np.ndarray, side: float, *, exactly: bool) -> Box:
        """Choose a window around `points`; unless `exactly`, an encoded one of about that side will do."""
        size = np.array(self.image.shape[::-1])
        low, high = points.min(axis=0).clip(0, size), points.max(axis=0).clip(0, size)
        wanted = max(side, 2 * (high - low).max(), _SMALLEST_SIDE)
        side = _SMALLEST_SIDE * 2 ** int(np.ceil(np.log2(wanted / _SMALLEST_SIDE)))
        for box in () if exactly else reversed(self._windows):
            have = self._windows[box].side
            start, stop = (low - have / 8).clip(0), (high + have / 8).clip(0, size)
            if have <= max(side, INPUT) and (start >= box[:2]).all() and (stop <= box[2:]).all():
                return box
        start = (np.round((low + high - side) / side) * side / 2).clip(0, np.maximum(size - side, 0))
        x0, y0, x1, y1 = map(int, (*start, *np.minimum(start + side, size)))
        return x0, y0, x1, y1

    def _encoded(self, box: Box, progress: Progress) -> Window:
        if (window := self._windows.pop(box, None)) is None:
            progress(0, "SAM is looking at this part of the image")
            window = Window(self.sam, self.image, box)
        self._windows[box] = window
        if len(self._windows) > _CACHED_WINDOWS:
            oldest = next(iter(self._windows))
            del self._windows[oldest]
            self._detections.pop(oldest, None)
        return window

    def _detected(self, window: Window, progress: Progress) -> Outlines:
        if window.box not in self._detections:
            found = detect(
                window.pixels, DetectorSettings(), progress=lambda fraction, *_, **__: progress(fraction)
            )
            self._detections[window.box] = shapely.transform(found.outlines, lambda xy: xy + window.box[:2])
        return self._detections[window.box]


def _is_lost(mask: Mask) -> bool:
    """Whether SAM ran out of the window, or guessed at noise as it does deep inside a large particle."""
    return mask.cut or mask.score * mask.share < 0.5


def _is_one_particle(box: Any, mask: Mask, near: Outlines, inside: Outlines) -> bool:
    """Whether a box that holds several detections is still meant for one particle, with SAM's `mask`."""
    if _fills(near, box, 0.75).any():
        return True
    if mask.share < 0.9 or not _fills(mask.outline, box, 0.7):
        return False
    # SAM sees one piece that fills the box. It may be a particle that the detector missed or broke up.
    parts = inside[shapely.area(inside & mask.outline) > 0.5 * shapely.area(inside)]
    if len(parts) < 2 or shapely.area(parts).sum() < 0.5 * mask.outline.area:
        return True
    return len(parts) < 4 and solidity(mask.outline) > solidity(parts).mean() - 0.04


def _fills(outlines: Any, box: Any, overlap: float) -> Any:
    extents = shapely.envelope(outlines)
    return shapely.area(extents & box) > overlap * shapely.area(extents | box)


def _rank(mask: Mask, prompt: Prompt) -> tuple[bool, int, float]:
    """Of SAM's three answers, prefer one that obeys the points and is one solid piece."""
    obeyed = sum(shapely.intersects_xy(mask.outline, *point) for point in prompt.inside)
    obeyed -= sum(shapely.intersects_xy(mask.outline, *point) for point in prompt.outside)
    return not mask.background, int(obeyed), mask.score * mask.share * solidity(mask.outline) ** 2
