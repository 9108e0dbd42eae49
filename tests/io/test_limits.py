"""Headers that claim too much, and files damaged at random."""

import io
import struct
import sys
import zipfile
import zlib
from contextlib import suppress

import h5py
import mrcfile
import numpy as np
import pytest
import shapely
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from napari_particlesize.core import limits
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import trace_labels
from napari_particlesize.core.result import Result
from napari_particlesize.io.exports.rois import read_rois, write_rois
from napari_particlesize.io.read import Refused, read
from napari_particlesize.measure.table import measure
from napari_particlesize.workflow.store import read_outlines, write_outlines

PIXELS = np.random.default_rng(0).integers(0, 256, (40, 48), np.uint8)
PARTICLES = Particles.from_outlines(
    [shapely.box(1, 1, 9, 9), shapely.box(0, 0, 30, 30) - shapely.box(5, 5, 9, 9)]
)
SIDE, FRAMES = 60_000, 10**9


def patched(content, at, layout, *values):
    return content[:at] + struct.pack(layout, *values) + content[at + struct.calcsize(layout) :]


def picture(kind):
    Image.fromarray(PIXELS).save(content := io.BytesIO(), kind)
    return content.getvalue()


def tiff(tags=(), **options):
    tifffile.imwrite(content := io.BytesIO(), PIXELS, **options)
    content.seek(0)
    with tifffile.TiffFile(content) as file:
        for name, value in dict(tags).items():
            file.pages.first.tags[name].overwrite(value)
    return content.getvalue()


def emd(shape, **options):
    with h5py.File(content := io.BytesIO(), "w") as file:
        file.create_dataset("picture/data", shape, "f4", **options)
        file["picture"].attrs["emd_group_type"] = 1
        file.create_dataset("picture/dim1", data=[0, 1]).attrs["units"] = "A text of 24 characters."
    return content.getvalue()


def ser(frames=1, rows=40, columns=48):
    start = struct.pack("<HHHIIIIQI", 0x4949, 0x197, 0x220, 0x4122, 0x4152, frames, frames, 34, 0)
    element = struct.pack("<ddIddIHII", 0, 1e-9, 0, 0, 1e-9, 0, 1, columns, rows)
    return start + struct.pack("<Q", 42) + element + PIXELS.tobytes()


def dm3(sides, values=PIXELS.size):
    def tag(name, kind, body):
        return struct.pack(">BH", kind, len(name)) + name.encode() + body

    def group(*tags):
        return struct.pack(">BBI", 0, 0, len(tags)) + b"".join(tags)

    def number(value, name=""):
        return tag(name, 21, b"%%%%" + struct.pack(">II", 1, 5) + struct.pack("<I", value))

    def axis():
        units = tag("Units", 21, b"%%%%" + struct.pack(">IIII", 3, 20, 4, 2) + "nm".encode("utf-16-le"))
        return tag("", 20, group(number(1, "Scale"), number(0, "Origin"), units))

    data = group(
        tag("Calibrations", 20, group(tag("Dimension", 20, group(*(axis() for _ in sides))))),
        number(6, "DataType"),
        tag("Dimensions", 20, group(*map(number, sides))),
        tag("Data", 21, b"%%%%" + struct.pack(">IIII", 3, 20, 10, values) + PIXELS.tobytes()),
    )
    images = tag("ImageList", 20, group(tag("", 20, group(tag("ImageData", 20, data)))))
    return struct.pack(">III", 3, 0, 1) + group(images)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A small, sound file of each kind, by name."""
    folder = tmp_path_factory.mktemp("whole")
    mrcfile.write(folder / "a.mrc", PIXELS)
    write_outlines(Result("a", (40, 48), particles=PARTICLES, next_id=3), folder / "a.geojson")
    write_rois(PARTICLES, folder / "a.zip")
    with zipfile.ZipFile(folder / "a.zip") as archive:
        rois = {f"{n}.roi": archive.read(name) for n, name in enumerate(archive.namelist())}
    files = {file.name: file.read_bytes() for file in folder.iterdir()} | rois
    files |= {f"a.{kind}": picture(kind) for kind in ("png", "jpeg", "bmp")}
    files |= {"a.tif": tiff(imagej=True), "lzw.tif": tiff(compression="lzw")}
    return files | {"a.ser": ser(), "a.dm3": dm3((48, 40))}


def claims(whole):
    """Return small files that claim too much, each with a word of its refusal."""
    png, jpeg, geojson = whole["a.png"], whole["a.jpeg"], whole["a.geojson"]
    chunk = patched(png[12:29], 4, ">II", SIDE, SIDE)
    ome = tifffile.TiffFile(io.BytesIO(tiff(ome=True))).pages.first.description
    archive = whole["a.zip"]
    wide = {
        "wide.png": png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:],
        "wide.jpg": patched(jpeg, jpeg.index(b"\xff\xc0") + 5, ">HH", SIDE, SIDE),
        "wide.bmp": patched(whole["a.bmp"], 18, "<ii", SIDE, SIDE),
        "wide.tif": tiff({"ImageWidth": SIDE, "ImageLength": SIDE}, metadata=None),
        "tiles.tif": tiff({"TileWidth": SIDE, "TileLength": SIDE}, tile=(16, 16), compression="zlib"),
        "deep.tif": tiff(
            {"ImageWidth": 30_000, "ImageLength": 30_000, "SamplesPerPixel": 999}, metadata=None
        ),
        "long.tif": tiff({"ImageDescription": f"ImageJ=1.53\nimages={FRAMES}\n"}, imagej=True),
        "long.ome.tif": tiff({"ImageDescription": ome.replace('SizeT="1"', f'SizeT="{FRAMES}"')}, ome=True),
        "wide.mrc": patched(whole["a.mrc"], 0, "<ii", SIDE, SIDE),
        "wide.dm3": dm3((SIDE, SIDE)),
        "wide.ser": ser(1, SIDE, SIDE),
        "long.ser": ser(FRAMES),
        "wide.emd": emd((SIDE, SIDE), chunks=(1, 8)),
        "long.emd": emd((FRAMES, 8, 8), chunks=(1, 1, 8)),
        "wide.geojson": geojson.replace(b"[40,48]", b"[60000,60000]"),
        "long.geojson": geojson.replace(b'"frames":1', b'"frames":1000000000'),
        "rois.zip": patched(archive, archive.index(b"PK\x01\x02") + 24, "<I", 2**31),
        "sizes.xlsx": patched(archive, archive.index(b"PK\x01\x02") + 24, "<I", 2**31),
    }
    sound = emd(PIXELS.shape, data=PIXELS)
    short = {
        "hollow.emd": emd((23_000, 23_000), chunks=(64, 64), compression="gzip"),
        "unwritten.emd": emd((23_000, 23_000)),
        "text.emd": patched(sound, sound.index(struct.pack("<IQ", 24, sound.index(b"GCOL"))), "<I", 2**31),
        "long.mrc": patched(whole["a.mrc"], 8, "<i", FRAMES),
        "extension.mrc": patched(whole["a.mrc"], 92, "<i", 2**31 - 1),
        "long.dm3": dm3((48, 40, FRAMES)),
        "array.dm3": dm3((48, 40), 2**31 - 1),
        "strips.tif": tiff({"ImageLength": 20_000_000}, compression="lzw", metadata=None),
    }
    return [(*item, "limit") for item in wide.items()] + [(*item, "copy it again") for item in short.items()]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on memory.")
def test_a_header_that_claims_too_much_is_refused_under_a_memory_cap(tmp_path, whole, python):
    for name, content, _ in (cases := claims(whole)):
        (tmp_path / name).write_bytes(content)
    code = """
        import pathlib, resource, sys, psutil
        from napari_particlesize.core.errors import ParticleSizeError
        from napari_particlesize.io import read, tables
        from napari_particlesize.io.exports.rois import read_rois
        from napari_particlesize.io.formats import dm, emd, mrc, picture, tia, tiff
        from napari_particlesize.workflow.store import read_outlines

        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 100_000_000, -1))
        readers = {".geojson": read_outlines, ".zip": read_rois, ".xlsx": tables.read_sizes}
        for path in map(pathlib.Path, sys.argv[1:]):
            try:
                print("opened", readers.get(path.suffix, read.read)(path) and path)
            except ParticleSizeError as error:
                print(error)
    """
    ended = python(code, *(tmp_path / name for name, *_ in cases))
    assert ended.returncode == 0, ended.stderr
    for (name, _, word), line in zip(cases, ended.stdout.splitlines(), strict=True):
        assert name in line
        assert word in line.partition(name)[2], line
        assert "memory" not in line  # The cap is not what stopped it.


def test_too_many_particles_are_refused(tmp_path, whole, monkeypatch):
    monkeypatch.setattr(limits, "MOST_PARTICLES", 1)
    (tmp_path / "a.geojson").write_bytes(whole["a.geojson"])
    for refused in (lambda: read_outlines(tmp_path / "a.geojson"), lambda: trace_labels(np.array([[1, 2]]))):
        with pytest.raises(ParticleSizeError, match="2 particles, more than the limit"):
            refused()


def damaged(content, data, alphabet):
    """Overwrite a few bytes near the start, where headers are, or cut the file short."""
    at = data.draw(st.integers(0, min(len(content), 1500) - 1))
    patch = bytes(data.draw(st.lists(st.sampled_from(alphabet), max_size=4)))
    return content[:at] + (patch + content[at + len(patch) :] if patch else b"")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.tif", "lzw.tif", "a.png", "a.jpeg", "a.bmp", "a.mrc", "a.ser", "a.dm3"])
@given(data=st.data())
def test_a_damaged_image_opens_or_is_refused_by_name(tmp_path_factory, whole, name, data):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(whole[name])
    assert read(path)[0].shape == PIXELS.shape
    path.write_bytes(damaged(whole[name], data, b"\0\1\x7f\xff9"))
    try:
        micrograph = read(path)[0]
        assert np.isfinite(micrograph.grey(micrograph.frames - 1)).all()
    except Refused as refusal:
        message = str(refusal)
    else:
        return
    assert name in message


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.zip", "0.roi", "1.roi", "a.geojson"])
@given(data=st.data())
def test_damaged_outlines_can_be_measured_or_are_refused(tmp_path_factory, whole, name, data):
    path, is_ours = tmp_path_factory.getbasetemp() / name, name == "a.geojson"
    path.write_bytes(damaged(whole[name], data, b'019-",[' if is_ours else b"\0\1\x7f\xff"))
    with suppress(ParticleSizeError):
        result = read_outlines(path) if is_ours else Result("a", (40, 48), particles=read_rois(path))
        assert len(measure(result)) <= 2
