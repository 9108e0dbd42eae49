import numpy as np
import pytest
import shapely

from napari_particlesize.core.particles import Particles
from napari_particlesize.methods.detector.doubts import with_doubts


@pytest.mark.parametrize(
    ("sizes", "confidence", "doubtful"),
    [
        ([50] * 40 + [9] * 2, 0.95, 2),
        ([100] * 4 + [14] * 6, 0.95, 0),
        ([100] * 4 + [14] * 6, 0.6, 6),
        ([24] * 40 + [14, 12, 10, 9] * 9, 0.65, 36),
        ([24] * 40 + [14] * 2, 0.99, 0),
        (list(np.geomspace(90, 12, 30)), 0.6, 0),
    ],
    ids=[
        "two specks",
        "a clear fraction",
        "an unclear fraction",
        "residue",
        "by-products",
        "one wide distribution",
    ],
)
def test_only_a_separate_kind_that_is_rare_or_unclear_is_doubtful(sizes, confidence, doubtful):
    outlines = [shapely.Point(200 * n, 0).buffer(size / 2) for n, size in enumerate(sizes)]
    found = Particles.from_outlines(outlines, confidence=np.where(np.less(sizes, 15), confidence, 0.99))
    assert with_doubts(found)["doubtful"].sum() == doubtful
