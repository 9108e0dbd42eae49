import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_particlesize.core.calibration import length_nm
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import decoded, replacing
from napari_particlesize.core.recipe import Recipe, models_of, read_recipe, write_recipe
from napari_particlesize.core.settings.filters import Filters


@pytest.mark.parametrize(
    "text",
    ["0,5 nm", "0.5nm", "5 Å", "5 \u212b", "5 A", "500 pm", ".0005 um", "5e-4 µm", " 0.5 NM/px ", "0,500 nm"],
)
def test_a_length_may_be_typed_in_many_ways(text):
    assert length_nm(text) == pytest.approx(0.5)


@pytest.mark.parametrize(
    "text", ["", "0.5", "nm", "-1 nm", "0 nm", "1,000 nm", "5 1/nm", "3 px", "1e999 nm", "2 kV"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ParticleSizeError):
        length_nm(text)


@given(st.floats(1e-6, 1e9))
def test_any_number_reads_back(value):
    assert length_nm(f"{value!r} nm") == value


@given(st.text("0123456789.,e-+ nmuµÅpx/", max_size=12) | st.text(max_size=12))
def test_any_text_is_a_length_above_zero_or_is_refused(text):
    with suppress(ParticleSizeError):
        assert 0 < length_nm(text) < math.inf


@pytest.mark.parametrize("text", ["1e305 m", "1e-322 pm"])
def test_a_length_that_its_unit_takes_out_of_range_is_refused(text):
    with pytest.raises(ParticleSizeError):
        length_nm(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_recipe_reads_back_also_as_notepad_saves_it(tmp_path, encoding):
    recipe, path = Recipe(pixel_size="1 µm", filters=Filters(smallest="3 Å")), tmp_path / "recipe.toml"
    write_recipe(recipe, path)
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert read_recipe(str(path)) == recipe


names = st.text(st.characters(categories=["L", "N", "S"], exclude_characters="="), min_size=1)


@given(st.floats(0.5, 2), st.floats(1e-6, 1e6), names, names)
def test_any_recipe_reads_back(tmp_path_factory, factor, size, channel, name):
    recipe = Recipe(
        correction_factor=factor, pixel_size=f"{size} Å", channel=channel, shapes={"names": f"rod={name}"}
    )
    write_recipe(recipe, path := tmp_path_factory.mktemp("recipe") / "recipe.toml")
    assert read_recipe(path) == recipe


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            '[filters]\nsmalest = "3 nm"',
            r"filters\.smalest: there is no such setting \(is it filters\.smallest",
        ),
        ('smallest = "3 nm"', r"smallest: there is no such setting \(is it filters\.smallest"),
        ('[filter]\nsmallest = "3 nm"', r"filter: there is no such setting \(is it filters\?"),
        ('[shapes]\nPixel_Size = "3 nm"', r"is it pixel_size\?"),
        ("pixel_size = 0,5 nm", "line 1"),
        ('[detector]\nmodel = "C:\\Users\\gold.safetensors"', "paths with /"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, text, cause):
    (path := tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(ParticleSizeError, match=rf"recipe\.toml.*{cause}"):
        read_recipe(path)


def test_two_models_of_one_name_are_both_kept(tmp_path):
    models = {section: tmp_path / section / "gold.safetensors" for section in ("detector", "agglomerates")}
    for section, model in models.items():
        model.parent.mkdir()
        model.write_text(section)
    write_recipe(Recipe(**{section: {"model": m} for section, m in models.items()}), tmp_path / "recipe.toml")
    copies = models_of(read_recipe(tmp_path / "recipe.toml"))
    assert [copies[section].read_text() for section in models] == list(models)


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_text_is_never_taken_for_a_code_page(text, encoding):
    assert decoded(f"Size {text}".encode(encoding)) == f"Size {text}"


def test_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")

    def fail():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise OSError

    with pytest.raises(ParticleSizeError, match=r"a\.txt was not written"):
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_choices_take_any_case_and_numbers_a_decimal_comma(tmp_path):
    (path := tmp_path / "recipe.toml").write_text(
        'method = "Threshold"\ncorrection_factor = "1,02"\npixel_size = ""'
    )
    assert read_recipe(path) == Recipe(method="threshold", correction_factor=1.02)


@pytest.mark.parametrize("unit", ["ms", "µs", "us", "ns", "ps", "as", "s", "nms"])
def test_a_time_is_no_length(unit):
    with pytest.raises(ParticleSizeError, match="needs a unit of length"):
        length_nm(f"5 {unit}")


def test_words_have_a_plural():
    assert [length_nm(f"5 {unit}") for unit in ("microns", "Angstroms", "nanometres")] == [5000, 0.5, 5]
