"""Giving the rows of a sample's images the number of their physical particle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_particlesize.core.arrays import Floats, Ints
from napari_particlesize.core.result import Result
from napari_particlesize.measure.measured import MeasuredImage
from napari_particlesize.measure.repeats.alignment import Field, Placement, as_xy
from napari_particlesize.measure.repeats.films import Film, find_films, linked
from napari_particlesize.measure.repeats.overlaps import Overlap, find_overlaps


class Repeat(NamedTuple):
    """Two images that share so many `particles`, or one `film` in which so many stay in view."""

    kind: Literal["copy", "overlap", "film"]
    images: tuple[str, ...]
    particles: int


@dataclass(frozen=True, eq=False)
class Tracks:
    """`numbers` has one for each row, from 1 in the order of first sight.

    Frames that share particles, directly or through others, show one site. For each frame of each image,
    `sites` holds the place of its site's first frame, and `placements` lays it over that frame.
    """

    numbers: Ints
    sites: Ints
    placements: list[Placement]
    repeats: list[Repeat]


_known: WeakKeyDictionary[Result, tuple[list[Field], list[Film]]] = WeakKeyDictionary()


def fields_and_films(image: MeasuredImage) -> tuple[list[Field], list[Film]]:
    """Return a field for each of an image's frames, and the films among them."""
    if image.result not in _known:
        table, (rows, columns), stretch = image.table, image.result.imaged_shape, image.stretch
        x, y, diameters = (table[name].to_numpy(float) for name in ("x_px", "y_px", "ecd_px"))
        centres, cut = (x + 0.5) * stretch + 1j * (y + 0.5) / stretch, table["border"].to_numpy(bool)
        usable, frames = np.flatnonzero(np.isfinite(centres) & (diameters > 0)), table["frame"].to_numpy()
        usable = usable[np.argsort(frames[usable], kind="stable")]
        parts = np.split(usable, np.searchsorted(frames[usable], image.frames[1:]))[: len(image.frames)]
        corner = complex(columns * stretch, rows / stretch)
        fields = [Field(own, centres[own], diameters[own], cut[own], corner) for own in parts]
        _known[image.result] = fields, find_films(fields)
    return _known[image.result]


def is_film(image: MeasuredImage) -> bool:
    return len(image.frames) > 1 and bool(fields_and_films(image)[1])


def paths(image: MeasuredImage) -> Floats:
    """Return rows of (track, frame, y, x) for the particles of a film that are seen more than once."""
    if not is_film(image):
        return np.empty((0, 4))
    fields, films = fields_and_films(image)
    linked = [fields[place].rows for film in films for place in set(film.places) - set(film.spoilt)]
    rows = image.table.assign(track=find_tracks([image]).numbers).iloc[np.concatenate(linked)]
    rows = rows[rows["status"] != "rejected"].drop_duplicates(["track", "frame"])
    rows = rows[rows.duplicated("track", keep=False)].sort_values(["track", "frame"])
    return rows[["track", "frame", "y_px", "x_px"]].to_numpy(float)


def find_tracks(images: Sequence[MeasuredImage]) -> Tracks:
    """Link the frames of each film, and then the copies and overlapping fields among all the images."""
    first_rows = np.cumsum([0, *(len(image.table) for image in images)])
    owners = np.repeat(np.arange(len(images)), [len(image.frames) for image in images])
    if len(owners) < 2:
        return Tracks(
            np.arange(1, first_rows[-1] + 1), np.arange(len(owners)), [Placement()] * len(owners), []
        )
    firsts = np.searchsorted(owners, np.arange(len(images)))
    fields = [field for image in images for field in fields_and_films(image)[0]]
    links, joins, repeats = [np.empty((2, 0), np.int64)], [], []
    searched = {place for place, field in enumerate(fields) if len(field.points)}
    for image, first, first_row in zip(images, firsts, first_rows, strict=False):
        for film in fields_and_films(image)[1]:
            places = (first + np.array(film.places)).tolist()
            rows = first_row + np.concatenate([fields[place].rows for place in places])
            _, earliest, track, seen = np.unique_all(np.concatenate(film.tracks))
            links.append(np.array([rows, rows[earliest[track]]]))
            joins += [
                Overlap(at, places[0], Placement(shift=-drift))
                for at, drift in zip(places, film.drifts, strict=True)
            ]
            repeats.append(Repeat("film", (image.result.name,), int((seen > 1).sum())))
            searched -= set(places) - {max(places, key=lambda place: len(fields[place].points))}
    between: dict[tuple[int, int], Overlap] = {}
    for overlap in _overlaps(images, fields, owners, sorted(searched)):
        between.setdefault((min(overlap[:2]), max(overlap[:2])), overlap)
    pairs: dict[tuple[int, int], Repeat] = {}
    for overlap in between.values():
        # What is left over in the less trusted picture joins the particle that it lies on in the other.
        trust = [
            (images[owners[at]].result.corrected, zoom)
            for at, zoom in ((overlap.one, 1), (overlap.other, abs(overlap.placement.turn)))
        ]
        one, other, placement = (
            overlap
            if trust[0] < trust[1]
            else Overlap(overlap.other, overlap.one, overlap.placement.inverse())
        )
        if len(fields[one].rows) and len(fields[other].rows):
            ours, theirs = _same_rows(fields[one], fields[other], placement)
            links.append(np.array([first_rows[owners[one]] + ours, first_rows[owners[other]] + theirs]))
            key = min(owners[one], owners[other]), max(owners[one], owners[other])
            corners = np.array([0, fields[one].corner.real], complex)
            still = (
                np.abs(placement(corners).real - corners.real).max() < 1 and abs(placement.turn - 1) < 0.002
            )
            still &= placement.mirrored or abs(placement.shift) < 1
            names = tuple(dict.fromkeys(images[at].result.name for at in key))
            shared = max(len(np.unique(theirs)), pairs[key].particles if key in pairs else 0)
            pairs[key] = Repeat("copy" if still else "overlap", names, shared)
    ends = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (first_rows[-1],) * 2)
    numbers = connected_components(graph, directed=False)[1].astype(np.int64) + 1
    sites, placements = _sites(len(fields), [*joins, *between.values()])
    return Tracks(numbers, sites, placements, [*repeats, *(pairs[key] for key in sorted(pairs))])


def _overlaps(
    images: Sequence[MeasuredImage], fields: Sequence[Field], owners: Ints, searched: list[int]
) -> Iterator[Overlap]:
    """Yield the frames of files with the same content, and then those whose particles agree."""

    def frame_by_frame(one: int, other: int, placement: Placement) -> Iterator[Overlap]:
        _, ours, theirs = np.intersect1d(images[one].frames, images[other].frames, return_indices=True)
        first, second = np.searchsorted(owners, [one, other])
        return (
            Overlap(int(first + a), int(second + b), placement) for a, b in zip(ours, theirs, strict=True)
        )

    originals: dict[object, int] = {}
    for number, result in enumerate(image.result for image in images):
        content = (result.checksum, result.shape) if result.checksum and result.has_picture else number
        if originals.setdefault(content, number) != number:
            yield from frame_by_frame(number, originals[content], Placement())
    kept = set(originals.values())
    searched = [place for place in searched if owners[place] in kept]
    frames, copied = np.concatenate([image.frames for image in images]), set()
    for a, b, placement in find_overlaps([fields[place] for place in searched]):
        one, other = searched[a], searched[b]
        yield Overlap(one, other, placement)
        pair = int(owners[one]), int(owners[other])
        # A film is searched by one frame only. If its copy has the same frame there, it has the others too.
        films = all(fields_and_films(images[number])[1] for number in pair)
        if films and frames[one] == frames[other] and pair not in copied:
            copied.add(pair)
            yield from frame_by_frame(*pair, placement)


def _same_rows(one: Field, other: Field, placement: Placement) -> tuple[Ints, Ints]:
    """Return the rows of `one`, and those of `other` that are the same particles."""
    zoom = abs(placement.turn)
    ours, theirs = linked([one, other], [placement, Placement()], 0.7 * max(zoom * one.radius, other.radius))
    _, a, b = np.intersect1d(ours, theirs, return_indices=True)
    pairs = [(a, b)]
    placed, sizes = placement(one.centres), zoom * one.diameters
    # Such are a piece at the border, and a pair that only the other picture resolves.
    left = np.setdiff1d(np.arange(len(placed)), a)
    distances, nearest = KDTree(as_xy(other.centres)).query(as_xy(placed[left]))
    within = distances < np.maximum(sizes[left], other.diameters[nearest]) / 2
    pairs.append((left[within], nearest[within]))
    left = np.setdiff1d(np.flatnonzero(other.cut), b)
    distances, nearest = KDTree(as_xy(placed)).query(as_xy(other.centres[left]))
    within = distances < sizes[nearest] / 2
    pairs.append((nearest[within], left[within]))
    a, b = np.concatenate(pairs, axis=1)
    return one.rows[a], other.rows[b]


def _sites(count: int, joins: Sequence[Overlap]) -> tuple[Ints, list[Placement]]:
    neighbours: list[list[tuple[int, Placement]]] = [[] for _ in range(count)]
    for one, other, placement in joins:
        neighbours[other].append((one, placement))
        neighbours[one].append((other, placement.inverse()))
    sites, placements = np.full(count, -1), [Placement()] * count
    for first in (first for first in range(count) if sites[first] < 0):
        sites[first], reached = first, [first]
        for place in reached:
            for beside, placement in neighbours[place]:
                if sites[beside] < 0:
                    sites[beside], placements[beside] = first, placement.then(placements[place])
                    reached.append(beside)
    return sites, placements
