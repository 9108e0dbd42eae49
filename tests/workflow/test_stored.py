"""Folders written by released versions. They are never written again: a new format gets a new folder."""

from pathlib import Path

import pytest

from napari_particlesize import api
from napari_particlesize.methods.fibers.labels import LABELS, Labels

STORED = Path(__file__).parents[1] / "stored"


def test_format_1_opens_whole():
    recipe = api.read_recipe(STORED / "format-1/recipe.toml")
    (result,) = api.load(STORED / "format-1")
    table = api.measure(result, recipe.filters).set_index("id")
    assert (recipe.pixel_size, recipe.edge_model, recipe.filters.smallest) == ("0.5 nm", "flat", "2 nm")
    assert (result.next_id, result.corrected, result.imaged_shape) == (11, True, (100, 100))
    assert list(table["status"]) == ["ok", "ok", "ok", "rejected", "border", "outside_region"]
    assert list(table.loc[[1, 2], "area_nm2"]) == pytest.approx([50, 75])
    assert table.loc[5, "ecd_nm"] == pytest.approx(15)
    assert result.particles.table.loc[3, ["role", "parent"]].tolist() == ["core", 1]


def test_class_labels_of_format_1_open_whole():
    labels = Labels(STORED / "format-1" / LABELS)
    assert (labels.classes, labels.fines) == (["fiber", "dust"], "dust")
    assert labels.given == {"0123456789abcdef:0:20:15": "fiber", "0123456789abcdef:#7": "dust"}
