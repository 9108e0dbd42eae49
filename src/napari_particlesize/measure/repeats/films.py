"""Which frames of a stack follow on from each other, and which of their particles are the same."""

import threading
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from napari_particlesize.core.arrays import Ints
from napari_particlesize.measure.repeats.alignment import Agreement, Field, Placement, agreement, as_xy

_SURE, _LIKELY = 1e-3, 0.1
"""The chance below which two frames are related: by themselves, and in a stack where most are."""
_LEAD = 2.5
"""How many times more particles must match than chance explains."""
_LONGEST_GAP = 3
"""A film goes on across fewer spoilt frames than this."""
_MEMORY = 50
"""A particle that was missed for up to this many frames is still the same one."""
_TIE_BREAK = 0.3
"""How many radii of distance a factor of e in size counts for, in choosing between two links."""

_trackpy = threading.Lock()  # It numbers its tracks with a global counter.


class Film(NamedTuple):
    """The places of some related frames among a stack's fields, and each one's drift from the first.

    `tracks` holds a number for each row of each frame, which is the same for the same particle. The `spoilt`
    places come last. They lie between two related frames but match neither, as when the stage jumped.
    """

    places: list[int]
    drifts: list[complex]
    tracks: list[Ints]
    spoilt: list[int]


class _Step(NamedTuple):
    shift: complex
    fit: Agreement


def find_films(fields: Sequence[Field]) -> list[Film]:
    """Return the runs of frames that show the same particles. Unrelated frames are in none."""
    filled = [place for place, field in enumerate(fields) if len(field.points)]
    steps = {b: _step(fields[a], fields[b]) for a, b in pairwise(filled)}
    mostly = len(steps) > 2 and np.median([step.fit.chance for step in steps.values()]) < _LIKELY / 3
    films: dict[int, Film] = {}
    distances = dict.fromkeys(filled, 0.0)
    for number, place in enumerate(filled):
        film, drift = Film([], [], [], []), 0j
        for gap, earlier in enumerate(
            filled[max(0, number - (_LONGEST_GAP if mostly else 1)) : number][::-1]
        ):
            step = _step(fields[earlier], fields[place]) if gap else steps[place]
            if step.fit.chance < (_LIKELY if mostly else _SURE):
                film, distances[place] = films[earlier], step.fit.distance
                drift = film.drifts[film.places.index(earlier, -_LONGEST_GAP)] + step.shift
                break
        film.places.append(place)
        film.drifts.append(drift)
        films[place] = film
    found = [film for place, film in films.items() if place == film.places[0] and len(film.places) > 1]
    for film in found:
        frames = [fields[place] for place in film.places]
        # Of steps at random, one in 60,000 is four times as long as the median one.
        wander = 4 * np.quantile([distances[place] for place in film.places[1:]], 0.9)
        reach = max(float(np.median([frame.radius for frame in frames])), float(wander))
        film.tracks.extend(linked(frames, [Placement(shift=-drift) for drift in film.drifts], reach))
        for number, (before, after) in enumerate(list(pairwise(film.places))):
            for place in range(before + 1, after):
                if place in films and len(films[place].places) == 1:
                    _add_spoilt(film, place, fields[place], number, frames[number])
    return found


def _add_spoilt(film: Film, place: int, field: Field, number: int, before: Field) -> None:
    """Its outlines are no new particles, so each joins the nearest one of the frame before."""
    drift = (film.drifts[number] + film.drifts[number + 1]) / 2
    nearest = KDTree(as_xy(before.centres)).query(as_xy(field.centres - drift + film.drifts[number]))[1]
    film.places.append(place)
    film.drifts.append(drift)
    film.tracks.append(film.tracks[number][nearest])
    film.spoilt.append(place)


def linked(fields: Sequence[Field], placements: Sequence[Placement], reach: float) -> list[Ints]:
    """Number the rows of placed fields alike where they lie within `reach` (Crocker and Grier's method)."""
    import trackpy

    frames = [
        np.c_[as_xy(place(field.centres)), _TIE_BREAK * reach * np.log(abs(place.turn) * field.diameters)]
        for field, place in zip(fields, placements, strict=True)
    ]
    with _trackpy:
        trackpy.quiet()
        links = trackpy.link_iter(
            frames,
            reach,
            memory=_MEMORY,
            adaptive_stop=reach / 1000,
            adaptive_step=0.8,
            link_strategy="recursive",
        )
        return [np.array(numbers, np.int64) for _, numbers in links]


def _step(one: Field, other: Field) -> _Step:
    """Return the drift from one frame to a later one: a small one, or the commonest displacement."""
    if min(len(one.points), len(other.points)) < 4:  # Too few to tell drift from their own movement.
        return _Step(0j, agreement(one, other, Placement(), fitted=0, lead=_LEAD))
    near = _fitted(one, other, 0j, tries=4)
    if near.fit.chance < _SURE:
        return near
    chosen = np.argsort(-one.sizes, kind="stable")[:24]
    others = other.tree.query(as_xy(one.points[chosen]), min(100, len(other.points)))[1]
    shifts = (other.points[others] - one.points[chosen, None]).ravel()
    votes = np.c_[
        as_xy(shifts), 2 * one.radius * np.log(other.sizes[others] / one.sizes[chosen, None]).ravel()
    ]
    crowding = KDTree(votes).query(votes, [max(3, len(chosen) // 3)])[0]
    return min(
        near,
        _fitted(one, other, shifts[crowding.argmin()], tries=len(shifts)),
        key=lambda step: step.fit.chance,
    )


def _fitted(one: Field, other: Field, shift: complex, *, tries: int) -> _Step:
    for _ in range(3):
        moved = one.points + shift
        misses = other.points[other.tree.query(as_xy(moved))[1]] - moved
        misses = misses[np.abs(misses) <= 2.5 * np.quantile(np.abs(misses), 0.4)]
        shift += misses.mean()
    fit = agreement(one, other, Placement(shift=shift), fitted=1, lead=_LEAD)
    return _Step(shift, fit._replace(chance=fit.chance * tries))
