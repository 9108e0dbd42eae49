"""Made-up headers, laid out as public readers of these files expect them."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_particlesize.io.read import Diffraction, read

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 64), np.uint8)
AMT = "AMT Camera System\r01/01/20\r12:00\r50000\r7.0\r80\r{}\r\rXpixCal={}\rYpixCal={}\rUnit={}\r##fv3"
HITACHI = "[SemImageFile]\rInstrument name=HF5000\rOperation mode={}\rData size={}\rPixelSize=0.5"
JEOL = (
    '<TemReporter2 xmlns="urn:x" xmlns:a="urn:a"><MeasurementReporter><a:MeasureLengthPerPixelReporter>'
    "<a:LengthPerPixel>0.5</a:LengthPerPixel></a:MeasureLengthPerPixelReporter>"
    "<a:MeasurementUnitType>UnitType_{}</a:MeasurementUnitType></MeasurementReporter>"
    "<ImageDataInformation><a:ImageSize><a:width>{}</a:width></a:ImageSize></ImageDataInformation>"
    "</TemReporter2>"
)
PHENOM = '<?xml version="1.0"?><FeiImage><databarHeight>8</databarHeight>{}</FeiImage>'


def described(text):
    return {"description": text.encode()}


def tia(mode):
    fields = f"<Root><Data><Label>Mode</Label><Value>{mode}</Value><Unit></Unit></Data></Root>"
    pitch = [(tag, "2I", 1, (2_000_000_000, 100)) for tag in (65450, 65451)]
    return {"extratags": [(34682, "s", 0, fields), *pitch, (65452, "H", 1, 3)]}


def opened(folder, options):
    tifffile.imwrite(folder / "a.tif", PIXELS, metadata=None, **options)
    return read(folder / "a.tif")[0]


@pytest.mark.parametrize(
    ("options", "nm"),
    [
        (described(AMT.format("Imaging", 2000.0, 2000.0, "um")), 0.5),
        (described(AMT.format("Imaging", "2000,0", "2000,0", "micron")), 0.5),
        (described(AMT.format("Imaging", 2.0, 2.0, "nm")), 0.5),
        (described("JEM-1400 XpixCal=2000.000000YpixCal=2000.000000Unit=um##fv3"), 0.5),
        (described(AMT.format("Imaging", 0.0, 0.0, "um")), None),
        (described(AMT.format("Imaging", 1.0, 1.0, "pixel")), None),
        (described(HITACHI.format("STEM", "64x32")), 0.5),
        (described(HITACHI.format("STEM", "128x64")), None),
        (described(JEOL.format("Length", 64)), 0.5),
        (described(JEOL.format("Scanning", 64)), 0.5),
        (described(JEOL.format("Length", 128)), None),
        (described(JEOL.format("Unheard", 64)), None),
        (tia("TEM uP SA Zoom Image"), 0.5),
        (tia("STEM nP SA Zoom Diffraction"), 0.5),
    ],
)
def test_a_header_gives_its_pixel_size_only_for_the_picture_that_it_describes(tmp_path, options, nm):
    found = opened(tmp_path, options).calibration
    assert (found and (found.y_nm, found.x_nm)) == (nm and pytest.approx((nm, nm)))


@pytest.mark.parametrize(
    "options",
    [
        described(AMT.format("Diffraction", 2.0, 2.0, "nm")),
        described(AMT.format("Imaging", 200.0, 200.0, "1/A")),
        described(HITACHI.format("Diff", "64x32")),
        described(JEOL.format("Diffraction", 64)),
        tia("TEM uP SA Zoom Diffraction"),
    ],
)
def test_a_pattern_is_never_sized(tmp_path, options):
    with pytest.raises(Diffraction):
        opened(tmp_path, options)


@pytest.mark.parametrize(("size", "expected"), [("64x32", (2.5, 32)), ("128x64", (None, None))])
def test_hitachis_tag_holds_only_for_the_width_in_its_text_file(tmp_path, size, expected):
    (tmp_path / "a.txt").write_text(f"[SemImageFile]\nDataSize={size}\nPixelSize=2.500000\n")
    tag = "InstructName=SU8000\r\nPixelSize=2.5\r\n".encode("utf-16-le")
    found = opened(tmp_path, {"extratags": [(40092, "B", len(tag), tag)]})
    assert (found.calibration and found.calibration.nm, found.imaged_rows) == expected


@pytest.mark.parametrize(
    ("field", "expected"),
    [('<pixelWidth unit="um">0.05</pixelWidth>', (50, 32)), ('<pixelWidth unit="um">0.05', (None, None))],
)
def test_a_phenom_jpeg(tmp_path, field, expected):
    (exif := Image.Exif())[34683] = PHENOM.format(field)
    Image.fromarray(PIXELS).save(tmp_path / "a.jpg", exif=exif)
    (found,) = read(tmp_path / "a.jpg")
    assert (found.calibration and found.calibration.nm, found.imaged_rows) == expected


@pytest.mark.parametrize(
    ("name", "nm"),
    [("amt.tif", 0.5), ("jeol-temreporter2.tif", 0.5), ("tia-export.tif", 0.5), ("phenom.jpg", 50)],
)
def test_the_shared_cases(shared_data, name, nm):
    assert read(shared_data / "cases" / name)[0].calibration.nm == pytest.approx(nm)
