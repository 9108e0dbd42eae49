"""Corrections. Each is a plain function from a frame to an `Edit`, and moves no other particle."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import shapely
from shapely import ops

from napari_particlesize.core.arrays import Image, Ints, Labels
from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.decisions import Decisions
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.method_table import declared
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.prompt import Point
from napari_particlesize.core.raster import draw_labels, trace_labels, trace_mask
from napari_particlesize.core.result import EdgeModel, Result, pixel_box
from napari_particlesize.measure import edges
from napari_particlesize.measure.groups import with_parents
from napari_particlesize.workflow.analysis import corrected_by, picture, with_facts
from napari_particlesize.workflow.document import Edit

_NEAR_PX = 8
_SAME_SHARE = 0.6
"""Two outlines are of one particle if they share this much of the smaller one."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame of a result, with its pixels."""

    result: Result
    index: int
    image: Image

    def near(self, geometry: Any, *, margin: float = _NEAR_PX) -> Particles:
        """Return the particles in view whose bounding boxes come within `margin` of a geometry's."""
        particles = self.result.particles
        x0, y0, x1, y1 = shapely.total_bounds(geometry) + np.array([-1, -1, 1, 1]) * margin
        left, top, right, bottom = particles.bounds.T
        close = (left <= x1) & (right >= x0) & (top <= y1) & (bottom >= y0)
        return particles.where(close & (particles["frame"] == self.index) & particles.in_labels)

    def labels(self, rows: slice, columns: slice) -> Labels:
        """Draw a part of the label image."""
        near = self.near(shapely.box(columns.start, rows.start, columns.stop, rows.stop), margin=1)
        shape = (rows.stop - rows.start, columns.stop - columns.start)
        return draw_labels(
            near.outlines, near.ids, shape, origin=(rows.start, columns.start), depth=near.depth
        )


def pick(frame: Frame, stroke: Sequence[Point], *, reach: float = 1.0) -> Ints:
    """Return the id of the top particle within `reach` of a click, or the ids of all centres in a lasso."""
    if len(stroke) > 2:
        loop = shapely.make_valid(shapely.Polygon(stroke))
        near = frame.near(loop)
        return near.ids[shapely.intersects_xy(loop, near["x_px"], near["y_px"])]
    point = shapely.Point(stroke[0])
    near = frame.near(point, margin=reach)
    distances = shapely.distance(near.geometries, point)
    distances[shapely.is_empty(near.outlines) & (distances <= reach)] = 0
    order = np.lexsort((near.depth, distances))
    return near.ids[order][distances[order] <= reach][:1]


def reject(result: Result, ids: Iterable[int], *, rejected: bool = True) -> Edit:
    """Reject particles, or take the rejection back. Their rows stay, and their children go with them."""
    particles, ids = result.particles, list(ids)
    rows = particles.where(np.isin(particles.ids, ids) | np.isin(particles["parent"], ids))
    return Edit(rows, rows.with_columns(rejected=rejected))


def overrule(result: Result, ids: Iterable[int], verdict: int) -> Edit:
    """Have particles `COUNT` or `LEAVE_OUT` whatever flags and filters say; with 0, let those decide.

    Any of the three takes a rejection back.
    """
    edit = reject(result, ids, rejected=False)
    # A core follows its particle, and a group's word holds for its members.
    return Edit(edit.before, edit.after.with_columns(overrule=verdict))


def with_verdicts(result: Result, edit: Edit) -> Edit:
    """Repeat an edit's rejections and overrules on the rows as they are now, and nothing else of them."""
    rows = result.particles.with_ids(edit.after.ids)
    verdicts = edit.after.table.loc[rows.ids, ["rejected", "overrule"]]
    return Edit(rows, rows.with_columns(**verdicts), {"corrected": True})


def add(frame: Frame, new: Particles, *, replacing: Particles | None = None) -> Edit:
    """Add particles under new ids, in place of `replacing`."""
    rows = new.renumbered(frame.result.next_id).with_columns(frame=frame.index)
    rows = with_parents(rows, frame.result.particles)
    return _rewrite(frame, Particles.from_outlines() if replacing is None else replacing, rows)


def draw(frame: Frame, outline: Any) -> Edit:
    """Add an outline exactly as it was drawn."""
    outline = shapely.make_valid(outline, method="structure", keep_collapsed=False)
    if outline.area < 1 or not outline.intersects(pixel_box((0, 0, *frame.result.imaged_shape[::-1]))):
        raise ParticleSizeError("That outline holds no pixel of the picture: draw it again.")
    return add(frame, Particles.from_outlines([outline], origin="drawn"))


def caliper(frame: Frame, start: Point, end: Point) -> Edit:
    """Add a size with no outline: the length of a line."""
    line = shapely.LineString([start, end])
    if line.length < 1:
        raise ParticleSizeError("Drag the caliper from one side of the particle to the other.")
    middle = {"x_px": line.centroid.x, "y_px": line.centroid.y}
    row = Particles.from_outlines([shapely.Polygon()], origin="drawn", caliper=[line], **middle)
    return Edit(after=row.renumbered(frame.result.next_id).with_columns(frame=frame.index))


def ellipse(result: Result, start: Point, end: Point, rim: Point | None = None) -> Any:
    """Return the ellipse with one axis from `start` to `end` and as wide as `rim` is far from it.

    Without `rim` it is a circle. Both are true shapes on the specimen, also with non-square pixels.
    """
    scale = np.array([result.calibration.x_nm, result.calibration.y_nm] if result.calibration else [1, 1])
    centre, along = np.add(start, end) / 2 * scale, np.subtract(end, start) / 2 * scale
    across = np.array([-along[1], along[0]])
    if rim is not None and along.any():
        across = across * ((rim * scale - centre) @ across) / (along @ along)
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)[:, None]
    same_area = np.sqrt(angles[1] / np.sin(angles[1]))
    return shapely.Polygon((centre + same_area * (np.cos(angles) * along + np.sin(angles) * across)) / scale)


def dragged(
    frame: Frame, start: Point, end: Point, *, resize: bool, selected: Iterable[int] = (), reach: float = 1.0
) -> tuple[Particles, Particles]:
    """Return the particle that a drag takes hold of, before and after it is moved or resized.

    That is a `selected` one within reach, or else the top one for moving and the nearest rim for resizing.
    """
    point = shapely.Point(start)
    near = frame.near(point, margin=reach)
    near = near.where(shapely.dwithin(near.outlines, point, reach) & (near["role"] == "particle"))
    distances = shapely.distance(shapely.boundary(near.outlines) if resize else near.outlines, point)
    order = np.lexsort((near.depth, distances, ~np.isin(near.ids, list(selected))))
    held = near.with_ids(near.ids[order[:1]])
    if not len(held):
        return held, held
    centre = np.array([held["x_px"][0], held["y_px"][0]])
    growth = np.linalg.norm(end - centre) - np.linalg.norm(start - centre)
    radius = np.sqrt(held.outlines[0].area / np.pi)
    scale, shift = (max(1.0, radius + growth) / radius, 0) if resize else (1, np.subtract(end, start))
    changed = shapely.transform(held.outlines, lambda points: centre + shift + (points - centre) * scale)
    return held, held.with_outlines(changed)


def reshape(frame: Frame, before: Particles, after: Particles) -> Edit:
    """Adopt what `dragged` returned. The particle keeps its id, and counts as drawn."""
    if not len(after):
        raise ParticleSizeError("Start the drag on a particle's outline.")
    if not after.outlines[0].intersects(pixel_box((0, 0, *frame.result.imaged_shape[::-1]))):
        raise ParticleSizeError("That would put the particle outside the picture: use Delete to remove it.")
    after = after.with_columns(origin="drawn", refined_share=0.0, confidence=np.nan)
    return _rewrite(frame, before, with_parents(after, frame.result.particles))


def split(frame: Frame, stroke: Sequence[Point]) -> Edit:
    """Cut every particle that a stroke crosses from side to side."""
    line = shapely.LineString([*stroke, stroke[-1]])
    near = frame.near(line)
    crossed = near.where(shapely.crosses(line, near.outlines))
    pieces = [[p for p in ops.split(outline, line).geoms if p.area >= 1] for outline in crossed.outlines]
    cut = [len(p) > shapely.get_num_geometries(o) for p, o in zip(pieces, crossed.outlines, strict=True)]
    if not any(cut):
        raise ParticleSizeError("To split a particle, draw a stroke right across it.")
    parts = [piece for group, was_cut in zip(pieces, cut, strict=True) if was_cut for piece in group]
    return add(frame, Particles.from_outlines(parts, origin="drawn"), replacing=crossed.where(cut))


def merge(frame: Frame, stroke: Sequence[Point]) -> Edit:
    """Join the particles that a stroke passes over, closing narrow seams between them."""
    line = shapely.LineString([*stroke, stroke[-1]])
    near = frame.near(line)
    parts = near.where(shapely.intersects(line, near.outlines))
    if len(parts) < 2:
        raise ParticleSizeError("To merge particles, draw a stroke from one into the other.")
    union = shapely.union_all(parts.outlines)
    seam = max(1.5, 0.05 * np.sqrt(union.area))
    joined = union | union.buffer(seam).buffer(-seam)
    return add(frame, Particles.from_outlines([joined], origin="drawn"), replacing=parts)


def paint(frame: Frame, painted: Labels, corner: tuple[int, int]) -> Edit:
    """Adopt a brush or eraser stroke; `painted` is the part of the labels that starts at (row, column).

    The painted particle gains every painted pixel, and those it was painted over lose them. A value
    that is no particle in view makes a new one. A particle that is erased whole is rejected.
    """
    shown = frame.labels(*(slice(at, at + side) for at, side in zip(corner, painted.shape, strict=True)))
    changed = shown != painted
    gaining = np.setdiff1d(painted[changed], [0])
    particles = frame.result.particles
    named = np.isin(particles.ids, np.union1d(gaining, shown[changed])) & (particles["frame"] == frame.index)
    touched = particles.where(named & particles.in_labels & ~shapely.is_empty(particles.outlines))
    y, x = np.nonzero(changed)
    y, x, values = y + corner[0], x + corner[1], painted[changed]
    outlines = [
        _repainted(o, x, y, values == id_) for id_, o in zip(touched.ids, touched.outlines, strict=True)
    ]
    gone = shapely.is_empty(np.array(outlines, dtype=object))
    kept = touched.with_outlines(np.where(gone, touched.outlines, np.array(outlines, dtype=object)))
    kept = kept.with_columns(origin="drawn", refined_share=0.0, confidence=np.nan, rejected=gone)
    fresh = np.setdiff1d(gaining, touched.ids)
    new = Particles.from_outlines(
        [_repainted(shapely.Polygon(), x, y, values == value) for value in fresh],
        origin="drawn",
        frame=frame.index,
    )
    return _rewrite(frame, touched, Particles.concat([kept, new.renumbered(frame.result.next_id)]))


def import_labels(micrograph: Micrograph, pages: Mapping[int, Any], progress: Progress = silent) -> Particles:
    """Outline label images pixel for pixel, each on its frame. Ids are kept unless frames share them."""
    parts: list[Particles] = []
    for frame, labels in pages.items():
        progress(len(parts) / len(pages), "Tracing the labels")
        ids, outlines = trace_labels(np.asarray(labels))
        parts.append(Particles.from_outlines(outlines, ids=ids, origin="drawn", frame=frame))
    joined = Particles.concat(parts)
    return imported(micrograph, joined if joined.table.index.is_unique else Particles.chain(parts))


def imported(micrograph: Micrograph, particles: Particles) -> Particles:
    """Record the facts of outlines that come from another program."""
    frames = np.unique(particles["frame"])
    if frames.max(initial=0) >= micrograph.frames:
        raise ParticleSizeError(
            "Some outlines lie on frames that this image lacks: open the stack they belong to."
        )
    return Particles.concat(
        with_facts(
            picture(micrograph, frame), particles.where(particles["frame"] == frame), micrograph.annotations
        )
        for frame in frames
    )


def take(result: Result, particles: Particles) -> Edit:
    """Add particles in place of older outlines of them, under their own ids if those were never used."""
    old = result.particles
    fresh = particles.ids.min(initial=result.next_id) >= result.next_id
    return Edit(
        old.where(_repeated(old, particles)), particles if fresh else particles.renumbered(result.next_id)
    )


def recalibrate(result: Result, calibration: Calibration) -> Edit:
    """Use another pixel size, and note what it replaces if that came from the file."""
    new, old = corrected_by(calibration, result.correction_factor), result.calibration
    notes = [note for note in result.notes if not note.startswith("The pixel sizes disagree")]
    if old and old.source == "metadata":
        notes.append(f"The file's own pixel size, {old}, was replaced by hand.")
    return Edit(fields={"calibration": new, "notes": tuple(notes)})


def refined(frame: Frame, prompted: Particles, model: EdgeModel | None) -> tuple[Particles, EdgeModel | None]:
    """Move prompted outlines to the edge, deciding the edge model from them if there is none yet."""
    if not len(prompted):
        return prompted, model
    model = model or edges.choose_edge_model([edges.edge_evidence(frame.image, prompted)])
    prompted = prompted.with_columns(frame=frame.index)
    near = frame.near(prompted.outlines)
    neighbours = near.where(~_repeated(near, prompted))
    return edges.refine(frame.image, prompted, model, neighbours=neighbours), model


def accept(frame: Frame, prompted: Particles, model: EdgeModel | None) -> Edit:
    """Add prompted particles. They replace older outlines of the same particles, so none counts twice."""
    near = frame.near(prompted.outlines)
    edit = add(frame, prompted, replacing=near.where(_repeated(near, prompted)))
    return Edit(edit.before, edit.after, {} if frame.result.edge_model else {"edge_model": model})


def adopt(result: Result, found: Result) -> Edit:
    """Take a method's result for the frames that it covers, and keep every correction.

    What the user prompted, drew, overruled or rejected stays, and the method's version of it is dropped.
    """
    old = result.particles
    again = np.isin(old["frame"], found.analysed_frames)
    by_hand = (old["origin"] != "found") | old["rejected"] | (old["overrule"] != 0)
    corrections = old.where(again & by_hand)
    regions = [r for r in result.regions if r.drawn or r.frame not in found.analysed_frames]
    earlier = Decisions.of(result) if result.method in ("", found.method) else Decisions()
    changes: dict[str, Any] = {
        "method": found.method,
        "provenance": found.provenance,  # It has no digest, so a batch does not take this for its own work.
        "method_notes": found.method_notes,
        **asdict(Decisions.of(found) | earlier),
        "detection_limit_px": found.detection_limit_px,
        "analysed_frames": tuple(sorted({*result.analysed_frames, *found.analysed_frames})),
        "regions": (*regions, *found.regions),
    }
    new = found.particles
    repeated = _repeated(new, corrections)
    new = new.where(~repeated & ~np.isin(new["parent"], new.ids[repeated])).renumbered(result.next_id)
    primaries = corrections.where((corrections["role"] == "particle") & ~corrections["rejected"])
    gone = Particles.concat([old.where(again & ~by_hand), primaries])
    return Edit(gone, Particles.concat([new, with_parents(primaries, new)]), changes)


def restore(result: Result, other: Result) -> Edit:
    """Replace all of a result by another one of the same image."""
    names = {field.name for field in fields(Result)} - {"particles", "name", "source", "checksum"}
    return Edit(result.particles, other.particles, {name: getattr(other, name) for name in names})


def _rewrite(frame: Frame, before: Particles, after: Particles) -> Edit:
    if not len(after):
        return Edit(before)
    near = frame.near(after.outlines)
    neighbours = near.where(~np.isin(near.ids, before.ids))
    after = with_facts(frame.image, after, frame.result.annotations, neighbours=neighbours)
    return Edit(before, declared(frame.result.method).after_edit(frame.image, after, frame.result))


def _repainted(outline: Any, x: Ints, y: Ints, on: np.ndarray) -> Any:
    """Return an outline with the pixels (x, y) turned `on` or off."""
    bounds = shapely.total_bounds([outline, shapely.box(x.min(), y.min(), x.max(), y.max())])
    (left, top), (right, bottom) = np.floor(bounds[:2]).astype(int), np.ceil(bounds[2:]).astype(int) + 1
    mask = draw_labels(np.array([outline]), [1], (bottom - top, right - left), origin=(top, left)) > 0
    mask[y - top, x - left] = on
    return trace_mask(mask, origin=(top, left))


def _repeated(these: Particles, those: Particles) -> np.ndarray:
    """Say which of `these` outline the same thing as one of `those`, or a fair part of it, or hold one."""
    a, b = shapely.STRtree(those.geometries).query(these.outlines, predicate="intersects")
    together = (these["frame"][a] == those["frame"][b]) & (these["role"][a] == those["role"][b])
    a, b = a[together], b[together]
    ours, theirs = these.outlines[a], those.geometries[b]
    shared = shapely.intersection(ours, theirs)
    smaller, larger = np.sort([shapely.area(ours), shapely.area(theirs)], axis=0)
    same = (shapely.area(shared) > _SAME_SHARE * smaller) & (smaller > 0.1 * larger)
    # Primaries lie on top of each other, so only a near copy repeats one.
    primary = (these["role"][a] == "particle") & (these["parent"][a] > 0)
    same &= ~primary | (shapely.area(shared) > 0.5 * larger)
    # A caliper has measured the particle that most of it lies across.
    across = np.maximum(shapely.length(theirs), np.sqrt(shapely.area(ours)))
    same |= (smaller == 0) & (shapely.length(shared) > 0.6 * across)
    return np.isin(np.arange(len(these)), a[same])
