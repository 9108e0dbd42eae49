from dataclasses import replace

import numpy as np
import pytest
import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.result import Region, Result
from napari_particlesize.core.settings.filters import Filters
from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.measured import border_weights, measure_image
from napari_particlesize.measure.statistics.population import pool
from napari_particlesize.measure.statistics.samples import sample_name
from napari_particlesize.measure.statistics.summary import summarise


def scattered(diameters, *, nm=1.0, side=1000, seed=0, anywhere=False, **facts):
    """Discs with these diameters in pixels, clear of the border unless they may lie `anywhere`."""
    radii = np.asarray(diameters, float) / 2
    margin = 0 if anywhere else radii[:, None] + 1
    centres = margin + np.random.default_rng(seed).random((len(radii), 2)) * (side - 2 * margin)
    border = (np.minimum(centres, side - centres).min(axis=1) < radii) if len(radii) else False
    outlines = shapely.buffer(shapely.points(centres - 0.5), radii, quad_segs=16)
    defaults = {"name": f"{seed}.tif", "analysed_frames": (0,), "detection_limit_px": 4.0}
    return Result(
        shape=(side, side),
        particles=Particles.from_outlines(outlines, border=border),
        calibration=Calibration(nm, nm, "typed") if nm else None,
        **(defaults | facts),
    )


def summary_of(*results, filters=Filters(), **settings):  # noqa: B008
    chosen = StatisticsSettings(**settings)
    return summarise(pool([measure_image(result, filters) for result in results], chosen), chosen)


def log_normal(median, count=200, seed=0):
    return np.random.default_rng(seed).lognormal(np.log(median), 0.15, count)


def test_border_weights_undo_the_loss_of_large_particles():
    result = scattered(np.tile([10, 50], 3000), side=128, anywhere=True)
    corrected, plain = (summary_of(result, border_correction=on).estimates for on in (True, False))
    assert corrected["mean"].value == pytest.approx(30, rel=0.02)
    assert corrected["number_density"].value == pytest.approx(6000 / 0.128**2, rel=0.03)
    assert plain["mean"].value == pytest.approx(corrected["plain_mean"].value)
    assert plain["mean"].value < 24


def test_a_region_loses_particles_only_where_it_meets_the_border():
    result = scattered([20], side=100)

    def weight(*box):
        return border_weights(replace(result, regions=(Region("include", shapely.box(*box)),)))[0]

    assert weight(30, 30, 70, 70) == pytest.approx(1)
    assert weight(-9, 30, 39.5, 70) == pytest.approx(40 / 30)
    assert weight(-9, -9, 200, 200) == pytest.approx(border_weights(result)[0]) == 100**2 / 80**2


def test_each_size_is_pooled_over_the_images_that_could_detect_it():
    # As many 5 nm as 100 nm particles per area; only the close-up shows the small ones.
    close = scattered([10] * 4 + [200] * 4, nm=0.5)
    wide = scattered([20] * 400, nm=5.0, seed=1)
    found = summary_of(close, wide, border_correction=False)
    assert found.estimates["mean"].value == pytest.approx(52.5, rel=0.002)
    assert found.detection_limit == 20
    assert found.verdicts["enough"].answer == "no"


def test_mixed_magnifications_are_not_mistaken_for_unlike_images():
    close = [scattered(log_normal(20, 100, seed), seed=seed) for seed in range(3)]
    wide = [
        scattered(log_normal(20, 400, s) / 2, nm=2.0, seed=s, detection_limit_px=10.0) for s in range(3, 6)
    ]
    wide = [
        replace(r, particles=r.particles.where(shapely.area(r.particles.outlines) > 25 * np.pi)) for r in wide
    ]
    found = summary_of(*close, *wide).estimates["mean"]
    assert found.low < 20 * np.exp(0.15**2 / 2) < found.high < found.low + 1.5


def test_pixels_are_never_pooled_with_nanometres():
    bare = scattered([100] * 3, nm=None, seed=1)
    mixed = summary_of(scattered([20] * 2, nm=0.5), bare)
    assert (mixed.row("mean").value, mixed.excluded) == ("9.99 nm", {"no_pixel_size": 3})
    assert "1.tif" in mixed.notes[0]
    assert summary_of(bare).label == "Equivalent diameter (px)"


def test_no_particles_give_blank_statistics():
    for found in (summary_of(), summary_of(scattered([]), weighting="volume", metal="Pt", max_cv=5)):
        assert (found.headline, found.row("mean").value) == ("0 measured, 0 excluded", "")


def test_volume_is_that_of_the_stated_solid():
    rods = [shapely.box(100, 100, 110, 200), shapely.box(300, 300, 320, 340)]
    result = replace(scattered([]), particles=Particles.from_outlines(rods))
    settings = {"size": "Length", "weighting": "volume", "border_correction": False}
    means = {
        s: summary_of(result, solid=s, **settings).estimates["mean"].value for s in ("cylinder", "plate")
    }
    assert means == pytest.approx({"cylinder": (100 * 10 + 40 * 16) / 26, "plate": (100 * 10 + 40 * 8) / 18})


def test_any_column_can_be_the_size():
    result = scattered(log_normal(20, 30))
    assert summary_of(result, size="area").row("mean").value.endswith("nm²")
    assert "d32" not in summary_of(result, size="circularity").estimates
    with pytest.raises(ParticleSizeError, match=r"no column 'girth'.*feret_min"):
        summary_of(result, size="girth")


def test_coverage_counts_overlap_once_and_density_uses_the_support():
    squares = [shapely.box(9.5, 9.5, 29.5, 29.5), shapely.box(19.5, 9.5, 39.5, 29.5)]
    support = Region("support", shapely.box(0, 0, 50, 40))
    result = replace(scattered([]), particles=Particles.from_outlines(squares), regions=(support,))
    found = summary_of(result, border_correction=False).estimates
    assert (found["coverage"].value, found["number_density"].value) == pytest.approx((30, 1000))


@pytest.mark.parametrize(
    ("median_nm", "nm", "facts", "answer", "reason"),
    [
        (40, 2, {}, "yes", "more than half"),
        (100, 4, {}, "undecided", "spans"),
        (160, 4, {}, "no", "fewer than half"),
        (160, 4, {"edge_model": "flat"}, "undecided", "plates"),
        (160, 25, {}, "undecided", "detection limit"),
        (5000, 100, {}, "undecided", "detection limit"),
    ],
)
def test_the_nanomaterial_verdict(median_nm, nm, facts, answer, reason):
    verdict = summary_of(scattered(log_normal(median_nm / nm), nm=nm, **facts)).verdicts["nanomaterial"]
    assert verdict.answer == answer
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("limits", "answer"),
    [
        ({"min_mean": "18 nm", "max_mean": "0,022 µm", "max_cv": 20}, "pass"),
        ({"min_mean": "22 nm"}, "fail"),
        ({"max_mean": "22 nm", "max_cv": 10}, "fail"),
        ({"max_mean": "22 px"}, "undecided"),
    ],
)
def test_limits_give_pass_or_fail(limits, answer):
    assert summary_of(scattered(log_normal(20)), **limits).verdicts["limits"].answer == answer


def test_notes_name_an_outlying_image_and_a_dominant_particle():
    images = [scattered(log_normal(20, 40, seed), seed=seed) for seed in range(5)]
    assert summary_of(*images).notes == ()
    odd = summary_of(*images, scattered(log_normal(30, 40), seed=9))
    assert odd.outliers == pytest.approx({"9.tif": 1.5}, rel=0.1)
    assert "One particle of 199.8 nm raises d32" in summary_of(*images, scattered([200], seed=9)).notes[0]


def test_a_note_says_when_hidden_particles_would_move_the_median():
    result = scattered(log_normal(20))
    hidden = result.particles.with_columns(occluded=log_normal(20) > 22)
    assert any(
        "would move the median by +" in note for note in summary_of(replace(result, particles=hidden)).notes
    )


@pytest.mark.parametrize(
    ("name", "group_by", "sample"),
    [
        ("a/b/x.tif", "folder", "a/b"),
        ("x.tif", "folder", "Pt on C"),
        ("Au 300C_0012.dm4", "prefix", "Au 300C"),
        ("a/x.tif", "image", "a/x.tif"),
        ("a/x.tif", "none", "all"),
    ],
)
def test_images_are_grouped_into_samples(name, group_by, sample):
    result = Result(name, (1, 1), provenance={"root": "data/Pt on C"})
    assert sample_name(result, group_by) == sample
    assert sample_name(replace(result, sample="mine"), group_by) == "mine"


def fibres(nm):
    """Half rings 5 px wide, measured along their centre lines."""
    ring = shapely.Point(0, 0).buffer(102.5) - shapely.Point(0, 0).buffer(97.5)
    bent = ring & shapely.box(-200, 0, 200, 200)
    outlines = [shapely.transform(bent, lambda xy, n=n: np.add(xy, (500, 20 * n))) for n in range(1, 31)]
    particles = Particles.from_outlines(outlines, centre_length_px=314.0, centre_width_px=5.0)
    return replace(scattered([], nm=nm), particles=particles, method="fibers")


def test_a_bent_nanowire_is_screened_by_its_width():
    assert summary_of(fibres(nm=4)).verdicts["nanomaterial"].answer == "yes"


def test_a_tube_thinner_than_1_nm_is_a_nanomaterial_if_it_is_longer_than_100_nm():
    def share(length_px):
        tubes = fibres(nm=0.1)
        return (
            summary_of(replace(tubes, particles=tubes.particles.with_columns(centre_length_px=length_px)))
            .estimates["nano_fraction"]
            .value
        )

    assert (share(900.0), share(1100.0)) == (0, 100)


def test_intervals_stay_possible_however_much_two_images_differ():
    found = summary_of(scattered(log_normal(10, 30)), scattered(log_normal(60, 200, 1), seed=1)).estimates
    assert found["geometric_sd"].low >= 1
    assert found["d10"].high <= log_normal(60, 200, 1).max()


def test_pulp_has_no_nanomaterial_rows_and_takes_limits_and_densities_in_its_own_scale():
    found = summary_of(fibres(nm=6000), size="length_um", max_mean="2 mm", border_correction=False)
    assert not {"nano_fraction", "nanomaterial"} & {row.key for row in found.rows}
    assert found.verdicts["limits"].answer == "pass"
    assert found.row("number_density").value == "0.83 per mm²"


def test_a_table_has_no_area_and_so_no_density():
    rows = Particles.from_outlines([shapely.Polygon()] * 12, ecd_px=np.arange(5.0, 17))
    found = summary_of(replace(scattered([]), shape=(1, 1), particles=rows))
    assert (found.count, found.notes) == (12, ())
    assert not {"number_density", "coverage"} & set(found.estimates)


def test_coverage_spans_bands_and_counts_agglomerates_whose_primaries_have_no_outline():
    outlines = [shapely.Polygon(), shapely.box(9.5, 999.5, 409.5, 1099.5)]
    rows = Particles.from_outlines(
        outlines, role=["particle", "agglomerate"], parent=[2, 0], ecd_px=[9, np.nan]
    )
    found = summary_of(replace(scattered([], side=2000), particles=rows))
    assert found.estimates["coverage"].value == pytest.approx(1)


def test_there_is_no_density_of_primaries_where_some_were_not_counted():
    result = scattered([20, 20])
    unsized = result.particles.with_columns(too_many_primaries=[False, True])
    assert "number_density" not in summary_of(replace(result, particles=unsized)).estimates
