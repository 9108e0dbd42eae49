"""One scene gives one answer, however it was saved."""

import numpy as np
import PIL.Image
import pytest
import tifffile

from napari_particlesize import api

CIRCLES = [(30 + 48 * i + j, 30 + 47 * j, 9 + (i + 2 * j) % 7) for i in range(6) for j in range(4)]


def files(grey, folder):
    narrow = (1000 + grey * (400 / 255)).astype(np.uint16)
    narrow[5, 7] = 65535
    small = (grey / 255 * 0.005 - 0.002).astype(np.float32)
    small[3, :9] = np.nan
    for name, pixels in {"narrow.TIF": narrow, "float µ.tif": small, "反転.tif": 255 - grey}.items():
        tifffile.imwrite(folder / name, pixels, compression="lzw")
    picture = PIL.Image.fromarray(grey)
    picture.convert("RGB").save(folder / "rgb.bmp")
    picture.convert("RGBA").save(folder / "rgba.png")
    picture.convert("RGB").quantize(256).save(folder / "palette.png")
    picture.save(folder / "lossy.JPG", quality=85)
    return sorted(folder.iterdir())


@pytest.mark.parametrize("method", ["auto", "threshold"])
def test_count_and_median_do_not_depend_on_the_file(discs, tmp_path, method):
    grey, recipe = discs(CIRCLES, (201, 303)), api.Recipe(method=method)
    untouched = grey.copy()
    reference = api.measure(api.analyze(grey, recipe))["ecd_px"]
    assert np.array_equal(grey, untouched)
    assert reference.median() == pytest.approx(2 * np.median([radius for *_, radius in CIRCLES]), rel=0.01)
    for path in files(grey, tmp_path):
        result = api.analyze(path, recipe)
        sizes = api.measure(result)["ecd_px"]
        assert (result.shape, len(sizes)) == (grey.shape, len(CIRCLES)), path.name
        assert sizes.median() == pytest.approx(reference.median(), rel=0.01), path.name
