"""Objects that may be dirt, and may be a fraction of small particles."""

import numpy as np

from napari_particlesize.core.particles import Particles
from napari_particlesize.measure.descriptors import diameters

_DEVIATIONS, _NARROWEST = 3.5, 0.12
"""A second kind lies this many deviations of the log size below the main one, and the least deviation."""
_CERTAIN, _FAR_SMALLER = 0.95, 2.5
"""An object of this confidence is a by-product and no dirt, unless the main kind is so many times larger."""
_SURE, _FEWEST, _LEAST_SHARE = 0.8, 3, 0.15
"""A second kind is a fraction of the sample if it has this median confidence, count and share by number."""


def with_doubts(found: Particles) -> Particles:
    """Mark as `doubtful` a kind of much smaller objects, unless there are many and they are clear."""
    size, confidence, inner = diameters(found.outlines), found["confidence"], ~found["border"]
    main = size[inner & ~found["occluded"] & (confidence >= _SURE)]
    if not len(main):
        return found.with_columns(doubtful=False)
    low, typical, high = np.quantile(main, [0.25, 0.5, 0.75], weights=main, method="inverted_cdf")
    # A few particles cannot show that a distribution is narrow.
    deviation = max(_NARROWEST, 0.9 / np.sqrt(len(main)), np.log(high / low) / 1.35)
    second = inner & (np.log(typical / size) > _DEVIATIONS * deviation)
    second &= (confidence < _CERTAIN) | (size < typical / _FAR_SMALLER)
    fraction = (
        second.sum() >= max(_FEWEST, _LEAST_SHARE * inner.sum()) and np.median(confidence[second]) >= _SURE
    )
    return found.with_columns(doubtful=second & (not fraction))
