"""One image from its file to its result."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.calibration import Calibration, length_nm
from napari_particlesize.core.decisions import Decisions, choose_polarity
from napari_particlesize.core.files import checksum
from napari_particlesize.core.imaging import imaging_mode
from napari_particlesize.core.limits import check_particles
from napari_particlesize.core.method import Detection, Detector, Frames, StackDetector, View
from napari_particlesize.core.method_table import additions, detectors
from napari_particlesize.core.micrograph import Box, Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent, span
from napari_particlesize.core.raster import mean_intensities
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.core.result import Polarity, Result, pixel_box
from napari_particlesize.io.printed import blank_annotations, read_printed
from napari_particlesize.io.read import choose_channel, read
from napari_particlesize.io.scale import resolve
from napari_particlesize.measure import edges, occlusion

_HIDDEN_BY_LETTERING = 0.02
"""A particle is occluded if more than this share of it lies under a scale bar or lettering."""
_MADE_OF_LETTERING = 0.7
"""A detection with this share under lettering is the lettering itself, and gets no row."""
_AMBIGUOUS_EDGES = (
    "The edges of these round particles fit spheres and flat discs about equally well, and the two models "
    "differ by up to 14% in size. The {} model was used."
)

# What `decide` detected on a first frame, for `analyze` to take over.
_probed: WeakKeyDictionary[Micrograph, tuple[Any, Polarity | None, Detection]] = WeakKeyDictionary()


def open_image(path: Path, recipe: Recipe) -> Micrograph:
    """Read the recipe's channel of a file, with what is printed on it and its pixel size."""
    return calibrate(read_printed(choose_channel(read(path), recipe.channel)), recipe)


def calibrate(micrograph: Micrograph, recipe: Recipe) -> Micrograph:
    """Take the pixel size from the metadata, the recipe or the scale bar."""
    typed_nm = length_nm(recipe.pixel_size) if recipe.pixel_size else None
    return resolve(micrograph, typed_nm=typed_nm, override=recipe.override_metadata)


def corrected_by(calibration: Calibration | None, factor: float) -> Calibration | None:
    """Apply a reference standard's correction factor."""
    if calibration is None:
        return None
    return replace(calibration, y_nm=calibration.y_nm * factor, x_nm=calibration.x_nm * factor)


def picture(micrograph: Micrograph, frame: int = 0) -> Image:
    """Return the frame that methods see: grey, without its data bar, and with lettering filled in."""
    image = micrograph.grey(frame)[: micrograph.imaged_rows]
    blank_annotations(image, micrograph.annotations)
    return image


def empty_result(micrograph: Micrograph, recipe: Recipe, *, name: str = "") -> Result:
    """Return the result of an image in which nothing has been looked for yet."""
    source = micrograph.path.resolve() if micrograph.path else None
    return Result(
        name=name or (source.name if source else "image"),
        shape=micrograph.shape,
        frames=micrograph.frames,
        calibration=corrected_by(micrograph.calibration, recipe.correction_factor),
        correction_factor=recipe.correction_factor,
        source=source,
        checksum=checksum(source) if source else "",
        channel=micrograph.channel,
        imaged_rows=micrograph.imaged_rows,
        annotations=micrograph.annotations,
        acquisition=dict(micrograph.acquisition),
        notes=micrograph.notes,
    )


def identified(result: Result, micrograph: Micrograph | None) -> Result:
    """Give the result of an array, which has no file, its pixels' checksum, to tell it from others."""
    if result.checksum or micrograph is None:
        return result
    return replace(result, checksum=hashlib.sha256(micrograph.grey().data).hexdigest())


def settled(recipe: Recipe) -> Decisions:
    """Return what the recipe and its method settle, whatever the images."""
    method, decisions = detectors()[recipe.method], Decisions.of(recipe)
    if isinstance(method, Detector) and not method.follows_edge_model:
        return replace(decisions, edge_model="none")
    return decisions


def is_open(decisions: Decisions, recipe: Recipe) -> bool:
    """Tell whether the images still have to decide something that the recipe's method needs."""
    method = detectors()[recipe.method]
    follows_polarity = isinstance(method, Detector) and method.follows_polarity
    return decisions.edge_model is None or (follows_polarity and decisions.polarity is None)


def decide(
    micrographs: Iterable[Micrograph],
    recipe: Recipe,
    progress: Progress = silent,
    *,
    spares: Iterable[Micrograph] = (),
) -> Decisions:
    """Decide what the recipe leaves on `auto`, from these images together.

    If none has particles, the first of `spares` that has some decides. `analyze` reuses the detections
    when it is given the same `Micrograph` objects.
    """
    if not is_open(decisions := settled(recipe), recipe):
        return decisions

    def probes(images: Iterable[Micrograph]) -> Iterator[tuple[edges.Evidence, float]]:
        return filter(None, (_first_evidence(each, recipe, decisions, progress) for each in images))

    found = list(probes(micrographs)) or list(islice(probes(spares), 1))
    polarity = decisions.polarity or choose_polarity([vote for _, vote in found])
    # What an image of the other polarity has outlined may be holes, whose edges say nothing.
    agreeing = [edge for edge, vote in found if _agrees(vote, polarity)]
    return decisions | Decisions(edges.choose_edge_model(agreeing or (edge for edge, _ in found)), polarity)


def _agrees(vote: float, polarity: Polarity | None) -> bool:
    """Tell whether a frame that follows its own vote finds what it would with this polarity."""
    return polarity in (None, "each") or choose_polarity([vote]) in (None, polarity)


def _first_evidence(
    micrograph: Micrograph, recipe: Recipe, decisions: Decisions, progress: Progress
) -> tuple[edges.Evidence, float] | None:
    """Return the edges' evidence and the vote of the first frame with particles; a film may start empty."""
    for frame in range(micrograph.frames):
        view = _view(micrograph, frame, recipe, decisions)
        found = _detect(view, micrograph, recipe, silent if frame else progress)
        if frame == 0:
            _probed[micrograph] = (_detection_settings(recipe), decisions.polarity, found)
        if len(found.particles):
            return _edge_evidence(view, found.particles), found.vote
        progress(1, "Finding particles")
    return None


def _edge_evidence(view: View, found: Particles, **options: Any) -> edges.Evidence:
    return edges.edge_evidence(view.image, found, mode=imaging_mode(view.acquisition), **options)


def _probe_of(micrograph: Micrograph, recipe: Recipe, polarity: Polarity | None) -> Detection | None:
    """Return what `decide` detected on the first frame, if detecting again would give the same."""
    if micrograph not in _probed:
        return None
    settings, given, found = _probed.pop(micrograph)
    same = given == polarity or (given is None and _agrees(found.vote, polarity))
    return found if same and settings == _detection_settings(recipe) else None


def analyze(
    micrograph: Micrograph,
    recipe: Recipe,
    *,
    name: str = "",
    frames: Sequence[int] | None = None,
    start: Result | None = None,
    progress: Progress = silent,
) -> Result:
    """Find and refine the particles of every frame, or of `frames`; a `StackDetector` always takes all.

    What the recipe leaves on `auto` is decided on the first frame that has particles. `start` saves
    describing the image again.
    """
    start = start or identified(empty_result(micrograph, recipe, name=name), micrograph)
    method = detectors()[recipe.method]
    if isinstance(method, StackDetector):
        finish = method.finishing(recipe, None)
        return finish(method.detect(frames_of(micrograph, start), start, recipe, None, progress))
    frames = range(micrograph.frames) if frames is None else frames
    decisions = settled(recipe)
    parts, regions, notes = [], [], []
    for done, frame in enumerate(frames):
        step = span(progress, done / len(frames), (done + 1) / len(frames))
        view = _view(micrograph, frame, recipe, decisions)
        detection = _probe_of(micrograph, recipe, decisions.polarity) if frame == 0 else None
        detection = detection or _detect(view, micrograph, recipe, span(step, 0, 0.85))
        image, found = view.image, detection.particles
        if len(found):
            decisions |= Decisions(polarity=choose_polarity([detection.vote]))
            if decisions.edge_model is None:
                decisions |= Decisions(edges.choose_edge_model([_edge_evidence(view, found)]))
            if not done and decisions.edge_model != "none" and _edge_evidence(view, found, most=30).ambiguous:
                notes.append(_AMBIGUOUS_EDGES.format(decisions.edge_model))
        found = method.refine(image, found, decisions.edge_model or "none", span(step, 0.85, 0.92))
        for addition in additions(recipe):
            found = addition.add_to_frame(image, found, recipe, span(step, 0.92, 1))
        found = with_facts(image, found, micrograph.annotations, whole=method.decides_occlusion)
        parts.append(found.with_columns(frame=frame))
        regions += [replace(region, frame=frame) for region in detection.regions]
        notes += detection.notes
    particles = Particles.chain(parts)
    check_particles(name or "The image", len(particles))
    return replace(
        start,
        particles=particles,
        next_id=len(particles) + 1,
        regions=tuple(regions),
        analysed_frames=tuple(frames),
        method=method.name,
        method_notes=tuple(dict.fromkeys(notes)),
        detection_limit_px=method.detection_limit_px,
        provenance={},
        **asdict(decisions),
    )


def frames_of(micrograph: Micrograph, start: Result) -> Frames:
    return Frames(partial(picture, micrograph), micrograph.frames, start.calibration)


def with_facts(
    image: Image,
    particles: Particles,
    annotations: Sequence[Box],
    *,
    neighbours: Particles | None = None,
    whole: bool = False,
) -> Particles:
    """Record what the pixels say about final outlines: cut, hidden, and how bright.

    A method that recovers `whole` outlines has said itself which are too hidden to trust.
    """
    if (cores := particles["role"] == "core").any():
        shells = with_facts(image, particles.where(~cores), annotations, neighbours=neighbours, whole=whole)
        return Particles(Particles.concat([shells, particles.where(cores)]).table.loc[particles.ids])
    if whole:
        border = particles["border"] | occlusion.cut_by_border(particles, image.shape, image=image)
        flagged = particles.with_columns(border=border)
    else:
        flagged = occlusion.flag(particles, image.shape, image=image, neighbours=neighbours)
    hidden = _share_under(annotations, flagged, margin=1) > _HIDDEN_BY_LETTERING
    return flagged.with_columns(
        occluded=flagged["occluded"] | (hidden & (flagged["origin"] != "drawn")),
        mean_intensity=mean_intensities(image, flagged.outlines),
    )


def _view(micrograph: Micrograph, frame: int, recipe: Recipe, decisions: Decisions) -> View:
    calibration = corrected_by(micrograph.calibration, recipe.correction_factor)
    return View(picture(micrograph, frame), calibration, micrograph.acquisition, decisions)


def _detection_settings(recipe: Recipe) -> Any:
    return recipe.method, detectors()[recipe.method].outline_settings(recipe)


def _detect(view: View, micrograph: Micrograph, recipe: Recipe, progress: Progress) -> Detection:
    progress(0, "Finding particles")
    method = detectors()[recipe.method]
    assert isinstance(method, Detector)
    found = method.detect(view, recipe, progress)
    real = _share_under(micrograph.annotations, found.particles) < _MADE_OF_LETTERING
    return replace(found, particles=found.particles.where(real))


def _share_under(annotations: Sequence[Box], particles: Particles, *, margin: float = 0) -> np.ndarray:
    """Return the share of each particle's area that lies under a scale bar or lettering."""
    shares = np.zeros(len(particles))
    printed = shapely.union_all([pixel_box(box) for box in annotations]).buffer(margin)
    touched = shapely.intersects(particles.outlines, printed)
    outlines = particles.outlines[touched]
    shares[touched] = shapely.area(shapely.intersection(outlines, printed)) / shapely.area(outlines)
    return shares
