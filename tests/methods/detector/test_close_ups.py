import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import affinity

from napari_particlesize.core.raster import draw_labels
from napari_particlesize.methods.detector.close_ups import CloseUps, octaves
from napari_particlesize.methods.detector.overlaps import depth_order, distinct


@given(width=st.floats(6, 60), aspect=st.floats(1, 5), angle=st.floats(0, 180))
def test_an_outline_comes_back_from_its_close_up_and_lies_on_its_pixels(width, aspect, angle):
    ellipse = affinity.rotate(affinity.scale(shapely.Point(200.3, 190.6).buffer(width / 2), aspect, 1), angle)
    outlines = np.array([ellipse])
    close_ups = CloseUps.around(outlines)
    (traced,), (cut,) = close_ups.outlines(close_ups.masks(outlines, 4) - 0.5)
    assert not cut
    assert (traced ^ ellipse).area < 0.04 * ellipse.area
    image = draw_labels(outlines, [1], (400, 410)).astype(np.float32)
    picture, mask = close_ups.planes(octaves(image, 1), outlines)[0, :2]
    assert np.corrcoef(picture.ravel(), mask.ravel())[0, 1] > 0.9


def test_the_particle_that_shows_in_an_overlap_is_in_front_whatever_its_size():
    large, middle, small = (shapely.Point(x, 0).buffer(radius) for x, radius in ((0, 20), (28, 14), (44, 8)))
    apart = shapely.Point(0, 99).buffer(11)
    depth = depth_order(
        np.array([small, large, apart, middle]), np.array([small - middle, large, apart, middle - large])
    )
    assert depth[1] < depth[3] < depth[0]
    assert depth[2] == pytest.approx(apart.area)


def test_repeats_and_pieces_go_and_crossing_rods_and_satellites_stay():
    rod, ball = shapely.box(0, 0, 60, 12), shapely.Point(200, 0).buffer(30)
    findings = {
        rod: True,
        affinity.translate(rod, 2): False,
        shapely.box(0, 0, 14, 12): False,
        affinity.rotate(rod, 80): True,
        ball: True,
        shapely.Point(205, 5).buffer(8): True,
    }
    outlines = np.array(list(findings))
    assert list(distinct(outlines, outlines, -np.arange(6.0), np.full(6, 0.95))) == list(findings.values())
