"""Pictures stored as indices into a table of colours."""

import numpy as np


def apply_palette(indices: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Look up (entries, 3) colours. A grey table, even with a few colours for overlays, gives grey."""
    if np.mean(np.ptp(colours, axis=1) == 0) < 0.75:
        return colours.take(indices, axis=0, mode="clip")
    greys = np.rint(colours.mean(axis=1)).astype(colours.dtype)
    return indices if np.array_equal(greys, np.arange(len(greys))) else greys.take(indices, mode="clip")
