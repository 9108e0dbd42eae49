import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.io.read import Refused, is_labels, read
from napari_particlesize.io.tiff_out import write_tiff

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 64), np.uint8)
STACK = np.random.default_rng(1).integers(0, 60000, (5, 40, 64), np.uint16)
ZEISS = "AP_PIXEL_SIZE\r\nPixel Size = 1 nm\r\n"


@pytest.fixture
def saved(tmp_path):
    def save(pixels=PIXELS, *, tag=None, **options):
        if tag:
            code, value = tag
            options["extratags"] = [(code, "B" if isinstance(value, bytes) else "s", len(value), value, True)]
        tifffile.imwrite(tmp_path / "image.tif", pixels, **options)
        return read(tmp_path / "image.tif")

    return save


def imagej(unit, per_unit=4):
    return {
        "description": f"ImageJ=1.54\nunit={unit}\n",
        "resolution": (per_unit, per_unit),
        "metadata": None,
    }


@pytest.mark.parametrize(
    ("options", "nm"),
    [
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (1e7, 1e7), "resolutionunit": "centimeter"}, None),
        *[(imagej(unit), 250) for unit in ("micron", "microns", "um", "\\u00B5m")],
        (imagej("nm"), 0.25),
        (imagej("\\u00C5"), 0.025),
        (imagej("cm", 2e7), 0.5),
        *[(imagej(unit, 300), None) for unit in ("", " ", "pixel", "inch", "cm")],
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}}, 500),
        ({"ome": True, "metadata": {"PhysicalSizeX": 5, "PhysicalSizeXUnit": "Å"}}, 0.5),
        ({"tag": (40092, "PixelSize=2.48\r\nMagnification=40000".encode("utf-16-le"))}, 2.48),
        ({"tag": (40092, "A comment from Windows".encode("utf-16-le"))}, None),
        ({"tag": (34682, "[Scan]\nPixelWidth=2e-9\nPixelHeight=2e-9\n[Image]\nResolutionX=64")}, 2),
        ({"tag": (34682, "[Scan]\nPixelWidth=2e-9\nPixelHeight=2e-9\n[Image]\nResolutionX=128")}, None),
        ({"tag": (34683, '<M><PixelSize><X unit="m">3E-09</X><Y unit="m">3E-09</Y></PixelSize></M>')}, 3),
        (
            {
                "tag": (
                    34683,
                    '<F><pixelWidth unit="um">2</pixelWidth><pixelHeight unit="um">2</pixelHeight></F>',
                )
            },
            2e3,
        ),
        ({"tag": (34683, "<broken")}, None),
    ],
)
def test_pixel_size(saved, options, nm):
    (micrograph,) = saved(**options)
    assert (micrograph.calibration and micrograph.calibration.nm) == (nm and pytest.approx(nm))


@pytest.mark.parametrize("header", [ZEISS, ZEISS + "AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 500.0 pm\r\n"])
def test_zeiss_pixel_size_refers_to_1024_columns(saved, header):
    (micrograph,) = saved(np.zeros((8, 2048), np.uint8), tag=(34118, header))
    assert micrograph.calibration.nm == pytest.approx(0.5)
    assert "Zeiss" in str(micrograph.calibration)


def test_an_imagej_fft_is_reciprocal(saved):
    with pytest.raises(Refused) as refusal:
        saved(**imagej("1/nm"))
    assert refusal.value.kind == "reciprocal"


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "lzw"}, {"byteorder": ">"}, {"tile": (16, 16)}, {"imagej": True}, {"bigtiff": True}],
)
def test_a_stack_is_lazy_and_indexes_like_an_array(saved, options):
    (micrograph,) = saved(STACK, **options)
    assert not isinstance(micrograph.data, np.ndarray)
    for key in (3, -1, slice(1, 4), (2, slice(5, 9), 7), (..., 3), [0, 4], slice(0, 0)):
        np.testing.assert_array_equal(micrograph.data[key], STACK[key])


def test_pages_appended_one_by_one_are_a_stack(tmp_path):
    for frame in STACK:
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True)
    np.testing.assert_array_equal(read(tmp_path / "a.tif")[0].data, STACK)


def test_pages_at_different_magnifications_keep_their_own_scale(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for size in (1, 5):
            tag = (34682, "s", 0, f"[Scan]\nPixelWidth={size}e-9", True)
            writer.write(PIXELS, extratags=[tag], metadata=None)
    assert [m.calibration.nm for m in read(tmp_path / "a.tif")] == pytest.approx([1, 5])


def test_channels_are_not_frames(saved):
    hyperstack = STACK[:4].reshape(2, 2, 40, 64)
    _, second = saved(hyperstack, imagej=True, metadata={"axes": "TCYX"})
    np.testing.assert_array_equal(second.data, hyperstack[:, 1])


def test_stored_samples_become_the_picture_shown(saved):
    colour = np.dstack([PIXELS] * 3)
    backwards = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))
    for pixels, options in [
        (255 - PIXELS, {"photometric": "miniswhite"}),
        (255 - PIXELS, {"colormap": backwards}),
        (colour, {"photometric": "rgb"}),
        (np.moveaxis(colour, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.dstack([PIXELS, 0 * PIXELS]), {"photometric": "minisblack", "extrasamples": ["unassalpha"]}),
    ]:
        (micrograph,) = saved(pixels, **options)
        np.testing.assert_allclose(micrograph.grey(), PIXELS, atol=0.01)
        assert not micrograph.is_stack


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"compression": "lzw", "metadata": None}])
def test_a_stack_that_lost_frames_is_refused(saved, tmp_path, options):
    saved(STACK, **options)
    path = tmp_path / "image.tif"
    path.write_bytes(path.read_bytes()[:15000])
    with pytest.raises(Refused, match=r"image\.tif is truncated"):
        read(path)


@given(st.floats(1e-3, 1e6), st.floats(1e-3, 1e6), st.integers(1, 4))
def test_written_labels_keep_ids_and_exact_pixel_size(tmp_path_factory, y_nm, x_nm, frames):
    path, labels = tmp_path_factory.getbasetemp() / "labels.tif", STACK[:frames].astype(np.int64) + 70_000
    write_tiff(path, iter(labels), Calibration(y_nm, x_nm, "typed"))
    (micrograph,) = read(path)
    assert (micrograph.calibration.y_nm, micrograph.calibration.x_nm) == (y_nm, x_nm)
    assert is_labels(path)
    for back in (micrograph.data, tifffile.imread(path)):
        np.testing.assert_array_equal(back, labels.squeeze())
    with tifffile.TiffFile(path) as file:
        assert file.imagej_metadata["unit"] == "nm"
        assert file.pages.first.resolution == pytest.approx((1 / x_nm, 1 / y_nm), rel=1e-3)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_tiff(tmp_path / "a.tif", PIXELS)
    with pytest.raises(ParticleSizeError, match="cannot hold ids"):
        write_tiff(tmp_path / "a.tif", np.full((2, 2), 2**40))
    np.testing.assert_array_equal(read(tmp_path / "a.tif")[0].data, PIXELS)
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]
