import pandas as pd
import pytest

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.io.tables import TableOptions
from napari_particlesize.io.tables.analyser import read_analyser_table

CLEAN = (
    "Length (mm),Width (µm),Shape (%),Area fibrillation,Perimeter fibrillation,Cropped,Class\n"
    "1.25,31.5,91.2,2.5,10.25,0,fiber\n0.12,14.5,97.5,0,4.5,1,\n"
)


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "fibres.csv").write_bytes(text.encode(encoding))
    return read_analyser_table(tmp_path / "fibres.csv", TableOptions(**options))


def test_values_and_units(tmp_path):
    table = read(tmp_path, CLEAN)
    assert table["length_um"].tolist() == [1250, 120]
    assert table["width_um"].tolist() == [31.5, 14.5]
    assert table["shape_factor"].tolist() == pytest.approx([0.912, 0.975])
    assert table["area_fibrillation"].tolist() == [2.5, 0]
    assert table["cropped"].tolist() == [False, True]
    assert table["label"].tolist() == ["fiber", ""]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("(%)", "（％）").replace("Cropped", "Cropped? (0/1)"), "utf-8"),
        (CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
        ("Sample 7\r\n\r\n" + CLEAN.replace(",", "\t").replace("\n", "\r\n\r\n"), "utf-16"),
        (
            CLEAN.replace(",0,fiber", ",FALSE,fiber").replace(",1,", ",Yes,").replace("Length", "LENGTH"),
            "utf-8-sig",
        ),
        (
            CLEAN.replace(" (mm)", "").replace(" (µm)", "").replace("Class\n", "Class\nmm,um,%,%,%,,\n"),
            "utf-8",
        ),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    pd.testing.assert_frame_equal(read(tmp_path, text, encoding), read(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (" (mm)", "", "does not give its Length"),
        ("31.5", "wide", "'wide' on line 2"),
        (",1,", ",maybe,", "no cropped flag"),
        ("Width", "Girth", "no columns headed"),
    ],
)
def test_what_cannot_be_known_is_refused(tmp_path, old, new, cause):
    with pytest.raises(ParticleSizeError, match=cause):
        read(tmp_path, CLEAN.replace(old, new))
