import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from napari_particlesize.core.raster import draw_labels, mean_intensities, trace_labels, trace_mask


@given(arrays(np.int32, (9, 11), elements=st.sampled_from([0, 0, 1, 7, 70_000])))
def test_traced_labels_draw_the_same_pixels(labels):
    ids, outlines = trace_labels(labels)
    assert shapely.is_valid(outlines).all()
    assert np.array_equal(draw_labels(outlines, ids, labels.shape), labels)


@pytest.mark.parametrize("radius", [6, 20])
def test_traced_disc_has_the_area_and_perimeter_of_a_circle(radius):
    y, x = np.mgrid[:50, :50]
    mask = np.hypot(y - 24.3, x - 25.4) < radius
    outline = trace_mask(mask)
    assert outline.area == pytest.approx(mask.sum(), rel=0.01)
    assert 4 * np.pi * outline.area / outline.length**2 > 0.96


def test_smaller_outline_is_drawn_on_top_in_any_window():
    outlines = np.array([shapely.Point(10, 10).buffer(3), shapely.Point(10, 10).buffer(15)])
    whole = draw_labels(outlines, [1, 2], (20, 20))
    assert (whole[10, 10], whole[10, 17]) == (1, 2)
    assert np.array_equal(draw_labels(outlines, [1, 2], (5, 9), origin=(8, 11)), whole[8:13, 11:20])


def test_mean_intensity_is_nan_without_pixels():
    image = np.arange(16, dtype=np.float32).reshape(4, 4)
    means = mean_intensities(image, np.array([shapely.box(-0.5, -0.5, 1.5, 1.5), shapely.Polygon()]))
    assert means == pytest.approx([2.5, np.nan], nan_ok=True)
