"""Each particle counts once. The fields are cut from one simulated specimen, with a detector's errors."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.result import Result
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.measured import measure_image
from napari_particlesize.measure.repeats.alignment import Placement
from napari_particlesize.measure.statistics.population import pool
from napari_particlesize.measure.statistics.summary import summarise

SIDE, SETTINGS = 500, StatisticsSettings()


def specimen(seed, *, across=1500, spacing=50, median=16, spread=0.2):
    """Return the centres and diameters, in nm, of discs that do not touch."""
    rng = np.random.default_rng(seed)
    centres = (rng.random((int(1.5 * (across / spacing) ** 2), 2)) - 0.5) * across
    points = shapely.points(centres)
    a, b = shapely.STRtree(points).query(points, "dwithin", 1.3 * median)
    centres = np.delete(centres, a[a > b], axis=0) @ [1, 1j]
    return centres, rng.lognormal(np.log(median), spread, len(centres))


def raft(seed, *, jitter):
    rng, (i, j) = np.random.default_rng(seed), np.mgrid[-25:25, -25:25].reshape(2, -1)
    centres = 30 * (i + j * np.exp(1j * np.pi / 3) + rng.random()) * np.exp(1j * rng.random())
    return centres + rng.normal(0, jitter, (len(i), 2)) @ [1, 1j], rng.lognormal(np.log(26), 0.02, len(i))


def seen(scene, seed, *, at=0, nm=1.0, angle=0.0, mirrored=False, missed=0.05, frame=0):
    centres, diameters = scene
    rng, placed = np.random.default_rng(seed), (centres - at) * np.exp(1j * angle) / nm
    placed = (placed.conj() if mirrored else placed) + SIDE / 2 * (1 + 1j)
    placed += rng.normal(0, 0.3, (len(placed), 2)) @ [1, 1j]
    radii = diameters / nm / 2 * rng.lognormal(0, 0.02, len(placed))
    inside = np.minimum(np.minimum(placed.real, placed.imag), SIDE - np.maximum(placed.real, placed.imag))
    kept = np.flatnonzero((inside > -radii / 2) & (radii > 2) & (rng.random(len(placed)) > missed))
    discs = shapely.buffer(
        shapely.points(placed.real[kept] - 0.5, placed.imag[kept] - 0.5), radii[kept], quad_segs=4
    )
    outlines = shapely.clip_by_rect(discs, -0.5, -0.5, SIDE - 0.5, SIDE - 0.5)
    return Particles.from_outlines(outlines, border=(inside < radii)[kept], truth=kept, frame=frame)


def footprint(*, at=0, nm=1.0, angle=0.0, mirrored=False):
    corners = at + np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) * SIDE / 2 * nm * np.exp(-1j * angle)
    return shapely.Polygon(np.c_[corners.real, corners.imag])


def image(*frames, nm=1.0, **facts):
    particles = Particles.chain(each.with_columns(frame=frame) for frame, each in enumerate(frames))
    scale, name = Calibration(nm, nm, "typed"), f"{len(particles)}.tif"
    result = Result(name, (SIDE, SIDE), len(frames), particles, calibration=scale, detection_limit_px=4.0)
    return replace(result, analysed_frames=tuple(range(len(frames))), **facts)


def shot(scene, seed, *, nm=1.0, **view):
    return image(seen(scene, seed, nm=nm, **view), nm=nm, name=f"{seed}.tif")


def pooled(*results):
    population = pool([measure_image(result, Filters()) for result in results], SETTINGS)
    return population.table[population.ok], summarise(population, SETTINGS)


@pytest.mark.parametrize(
    "views",
    [
        [{}, {}],
        [{}, {"mirrored": True}],
        [{}, {"at": 250}, {"at": 500, "angle": 0.6}],
        [{"at": x + 1j * y} for x in (-250, 0, 250) for y in (-250, 0, 250)],
        [{"nm": 2.0}, {"nm": 0.5, "at": 130 + 60j, "angle": 2.0}],
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_overlapping_fields_count_each_particle_once(views, seed):
    scene = specimen(seed)
    rows, summary = pooled(*(shot(scene, 10 * seed + number, **view) for number, view in enumerate(views)))
    assert summary.count == rows["track"].nunique() == pytest.approx(rows["truth"].nunique(), rel=0.01)
    assert rows.groupby("track")["truth"].nunique().max() == 1
    assert rows.groupby("track")["weight"].sum().median() == pytest.approx(1.05, abs=0.06)
    assert summary.estimates["mean"].value == pytest.approx(
        np.average(rows["ecd_nm"], weights=rows["weight"])
    )
    area = shapely.union_all([footprint(**view) for view in views])
    there = shapely.contains_xy(area, scene[0].real, scene[0].imag).sum()
    density, found = summary.estimates["number_density"], 0.97 * there / area.area * 1e6  # Some are missed.
    assert density.low < found < density.high
    if "nm" not in views[0]:  # Else the smallest sizes rest on the few particles of the close-up.
        assert density.value == pytest.approx(found, rel=0.06)
    assert "Each particle counts once" in " ".join(summary.notes)


@pytest.mark.parametrize("count", [1, 3, 120])
@pytest.mark.parametrize("checksum", ["", "same"])
def test_a_copy_changes_no_statistic(count, checksum):
    particles = seen(specimen(0), 0)
    first = image(particles.with_ids(particles.ids[~particles["border"]][:count]), checksum=checksum)
    alone, both = pooled(first)[1], pooled(first, replace(first, name="copy.tif"))[1]
    assert (both.count, [repeat.kind for repeat in both.repeats]) == (alone.count, ["copy"])
    for key, found in alone.estimates.items():
        assert both.estimates[key] == pytest.approx(found, rel=1e-3, nan_ok=True)


def test_a_close_up_is_recognised_among_particles_that_the_overview_cannot_see():
    large, small = specimen(0, spacing=90, median=30), specimen(1, median=5, spread=0.1)
    scene = tuple(np.r_[a, b] for a, b in zip(large, small, strict=True))
    rows, summary = pooled(shot(scene, 0, nm=2.0), shot(scene, 1, nm=0.7, at=100j, angle=1.0))
    assert summary.count == pytest.approx(rows["truth"].nunique(), rel=0.02)
    assert summary.repeats


@pytest.mark.parametrize("jitter", [0, 0.5, 2])
def test_rafts_that_only_look_alike_stay_apart(jitter):
    rafts = [seen(raft(seed, jitter=jitter), seed) for seed in range(6)]
    for results in ([image(each) for each in rafts], [image(*rafts)]):
        rows, summary = pooled(*results)
        assert (summary.count, summary.repeats) == (len(rows), [])


def test_a_second_shot_of_a_raft_is_recognised_by_its_irregularities():
    scene = raft(0, jitter=2)
    rows, summary = pooled(shot(scene, 0), shot(scene, 1, at=140))
    assert summary.count == rows["truth"].nunique()


@pytest.mark.parametrize(
    ("drift", "wander", "spacing"), [(3 + 2j, 0, 50), (45j, 0.5, 50), (2, 3, 70), (1, 1, 400)]
)
def test_a_drifting_growing_film_counts_each_particle_once(drift, wander, spacing):
    (centres, diameters), frames = specimen(3, spacing=spacing), []
    for frame in range(8):
        centres = centres + np.random.default_rng(frame).normal(0, wander, (len(centres), 2)) @ [1, 1j]
        frames.append(seen((centres, diameters * 1.04**frame), frame, at=frame * drift))
    film = image(*frames)
    for results in ([film], [film, replace(film, name="copy.mrc")]):
        rows, summary = pooled(*results)
        assert summary.count == pytest.approx(rows["truth"].nunique(), rel=0.02)
        assert summary.repeats[0].kind == "film"


def test_a_film_goes_on_across_a_spoilt_frame():
    scene = specimen(0)
    frames = [seen(scene, frame, at=5 * frame) for frame in range(8)]
    frames[4] = seen(specimen(1), 0)
    rows, summary = pooled(image(*frames))
    assert summary.count == pytest.approx(rows["truth"][rows["frame"] != 4].nunique(), rel=0.04)


@pytest.mark.parametrize("spacing", [40, 150, 300])
def test_unrelated_frames_stay_independent(spacing):
    rows, summary = pooled(
        image(*(seen(specimen(seed, across=600, spacing=spacing), seed) for seed in range(20)))
    )
    assert (summary.count, summary.repeats) == (len(rows), [])


def test_a_rejected_particle_does_not_return_through_a_copy():
    first = shot(specimen(0), 0)
    wrong = first.particles.ids[~first.particles["border"]][0]
    corrected = replace(
        first, particles=first.particles.with_columns(rejected=first.particles.ids == wrong), corrected=True
    )
    summary = pooled(corrected, replace(first, name="copy.tif"))[1]
    assert (summary.count, summary.excluded["rejected"]) == (pooled(first)[1].count - 1, 1)


def test_mixed_magnifications_give_intervals_that_hold_the_truth():
    """The overviews find some particles below their limit, which the close-ups already stand for."""
    scenes = [specimen(seed, across=900, spacing=36, median=8, spread=0.3) for seed in range(8)]
    results = [shot(scene, seed, nm=(0.4, 1.6)[seed % 2], missed=0) for seed, scene in enumerate(scenes)]
    summary = pooled(*(replace(result, detection_limit_px=5.0) for result in results))[1]
    density = np.mean([len(centres) for centres, _ in scenes]) / 0.9**2
    for key, truth in (("number_density", density), ("d50", 8.0)):
        assert summary.estimates[key].low < truth < summary.estimates[key].high
        assert summary.estimates[key].value == pytest.approx(truth, rel=0.1)
    assert summary.detection_limit == 8


NUMBERS = st.complex_numbers(min_magnitude=0.1, max_magnitude=10)
PLACEMENTS = st.builds(Placement, NUMBERS, NUMBERS, st.booleans())


@given(PLACEMENTS, PLACEMENTS)
def test_placements_compose_invert_and_are_recovered(one, other):
    points = np.array([0, 1, 2 + 3j])
    assert one.then(other)(points) == pytest.approx(other(one(points)))
    assert one.inverse()(one(points)) == pytest.approx(points, abs=1e-9)
    assert Placement.fitted(points, one(points), one.mirrored) == pytest.approx(one)
