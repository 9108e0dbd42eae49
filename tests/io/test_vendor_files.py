import csv
import pickle

import numpy as np
import pytest

from napari_particlesize.io.read import Refused, choose_channel, find_images, read


def outcome(path):
    try:
        micrograph = choose_channel(read(path))
    except Refused as refusal:
        return {"kind": refusal.kind, "named": path.name in str(refusal)}
    last = pickle.loads(pickle.dumps(micrograph)).grey(micrograph.frames - 1)
    facts = {"kind": "uncalibrated", "shape": last.shape, "frames": micrograph.frames}
    if size := micrograph.calibration:
        facts |= {"kind": "stack" if micrograph.is_stack else "image", "y": size.y_nm, "x": size.x_nm}
    return facts


def expectation(row):
    if row["kind"] in ("reciprocal", "not-an-image"):
        return {"kind": row["kind"], "named": True}
    # The table counts the two channels of one OME file as frames.
    frames = 1 if "two channels" in row["note"] else int(row["frames"])
    facts = {"kind": row["kind"], "shape": (int(row["height"]), int(row["width"])), "frames": frames}
    if row["kind"] != "uncalibrated":
        facts |= {
            axis: pytest.approx(float(row[f"nm_per_px_{axis}"]), float(row["rel_tol"])) for axis in "yx"
        }
    return facts


@pytest.fixture(scope="module")
def folder(shared_data):
    return shared_data / "formats"


@pytest.fixture(scope="module")
def rows(folder):
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_public_file_has_its_kind_shape_and_scale(folder, rows):
    assert {r["file"]: outcome(folder / r["file"]) for r in rows} == {r["file"]: expectation(r) for r in rows}


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("dm_stem.dm3", "digitalmicrograph"),
        ("dm_stack_mixed_units.dm4", "digitalmicrograph"),
        ("tia_stack.emi", "tia"),
        ("tia_stopped_early_1.ser", "tia"),
        ("velox_stack.emd", "emd"),
        ("velox_tem.emd", "emd"),
        ("tif_imagej_stack.tif", "tiff"),
        ("tif_dm_stack_nonsquare.tif", "tiff"),
    ],
)
def test_pixels_are_those_that_rosettasciio_reads(folder, name, library):
    expected = pytest.importorskip(f"rsciio.{library}").file_reader(str(folder / name))[0]["data"]
    np.testing.assert_array_equal(read(folder / name)[0].data, expected)


def test_detectors_are_named(folder):
    assert [m.channel for m in read(folder / "velox_4_detectors.emd")] == ["HAADF", "DF2", "BF", "DF4"]
    assert [m.channel for m in read(folder / "tia_stem_bf_df.emi")] == ["BF", "DF4"]


def test_instrument_and_tilt_are_shown(folder):
    (micrograph,) = read(folder / "dm_stem.dm3")
    assert micrograph.acquisition == {
        "Instrument": "FEI Titan",
        "Voltage": "200 kV",
        "Magnification": "225,000×",
        "Stage tilt": "25°",
    }
    assert "tilted by 25°" in micrograph.notes[0]
    assert "stretched" in read(folder / "tif_zeiss_2k_two_pages.tif")[0].notes[0]
    assert read(folder / "tif_tescan_1.TIF")[0].notes == ()


def test_an_emi_and_its_ser_count_once(folder):
    series = [path.name for path in find_images([folder]) if path.suffix == ".ser"]
    assert series == ["tia_lone_diffraction_1.ser", "tia_lone_stem_1024_1.ser"]


def test_a_truncated_file_is_refused_by_name_or_still_whole(folder, rows, tmp_path):
    for row in rows:
        source = folder / row["file"]
        if row["kind"] in ("reciprocal", "not-an-image") or source.suffix == ".emi":
            continue
        content = source.read_bytes()
        for share in (0.01, 0.5, 0.9):
            cut = tmp_path / source.name
            cut.write_bytes(content[: int(len(content) * share)])
            assert outcome(cut) in ({"kind": "unreadable", "named": True}, expectation(row)), (
                cut.name,
                share,
            )
