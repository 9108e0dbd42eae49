import io

import numpy as np
from PIL import Image

from napari_particlesize.core.result import Result
from napari_particlesize.report.overlay import overlay_png


def test_the_overlay_tints_what_was_cut_off_or_painted_over():
    result = Result("a", (512, 512), imaged_rows=400, annotations=((20, 30, 120, 80),))
    pixels = np.asarray(Image.open(io.BytesIO(overlay_png(result, np.array([], str), None))))
    tinted = np.ptp(pixels, axis=2) > 20
    assert tinted[400:, :256].all()
    assert tinted[30:80, 20:120].all()
    assert np.count_nonzero(tinted[:398]) < 54 * 104
