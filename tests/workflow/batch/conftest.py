import numpy as np
import pytest
import tifffile


@pytest.fixture
def write(tmp_path, discs):
    """Return a function that writes an image of four discs under `in`, different for each seed."""

    def written(name, seed):
        radii = np.random.default_rng(seed).uniform(8, 15, 4)
        circles = [(32 + 64 * (place % 2), 32 + 64 * (place // 2), r) for place, r in enumerate(radii)]
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, discs(circles, (128, 128), seed))
        return path

    return written


@pytest.fixture
def inputs(tmp_path, write):
    for seed, name in enumerate(["a/1.tif", "a/2.tif", "b/1.tif"]):
        write(name, seed)
    return tmp_path / "in"
