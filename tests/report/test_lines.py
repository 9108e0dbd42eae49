import numpy as np
import pytest
import shapely

from napari_particlesize.core.particles import Particles
from napari_particlesize.report.lines import dashes_of, shown_and_hidden

LARGE, SMALL, BESIDE = shapely.box(0, 0, 40, 40), shapely.box(30, 10, 50, 30), shapely.box(-20, 0, 0, 40)


@pytest.mark.parametrize(
    ("depth", "lengths"),
    [([np.nan] * 3, [19, 0, 0]), ([900, np.nan, 0], [19, 0, 0]), ([0, 1, 2], [0, 39, 0])],
)
def test_what_lies_inside_a_particle_in_front_is_hidden_and_touching_hides_nothing(depth, lengths):
    outlines = np.array([LARGE, SMALL, BESIDE])
    shown, hidden = shown_and_hidden(outlines, Particles.from_outlines(outlines, depth=depth).depth)
    assert shapely.length(hidden) == pytest.approx(lengths)
    assert shapely.length(shown) + shapely.length(hidden) == pytest.approx(shapely.length(outlines))


def test_half_of_a_dashed_line_is_drawn():
    pieces, owner = dashes_of(np.array([shapely.LineString(), LARGE.exterior]), 4)
    assert np.linalg.norm(pieces[:, 1] - pieces[:, 0], axis=1).sum() == pytest.approx(80)
    assert set(owner) == {1}
