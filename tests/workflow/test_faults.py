"""Whatever goes wrong with the disk or the memory, the user is told, and what was saved stays whole."""

import builtins
import errno
import io
import itertools
import json
import os
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

from napari_particlesize import api
from napari_particlesize.cli.main import main
from napari_particlesize.core import files
from napari_particlesize.core.errors import ParticleSizeError, explain
from napari_particlesize.core.recipe import write_recipe
from napari_particlesize.workflow.batch import steps
from napari_particlesize.workflow.folder import images
from napari_particlesize.workflow.folder.corrections import save_into

RECIPE = api.Recipe(method="threshold", pixel_size="0.5 nm", edge_model="flat")
OTHER = RECIPE.model_copy(update={"pixel_size": "2 nm"})
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux's limits on a process.")


@pytest.fixture
def image(tmp_path, discs, monkeypatch):
    """An image whose results are in `out`, in the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(files, "_PAUSES_S", (0, 0))
    tifffile.imwrite(path := tmp_path / "a.tif", discs([(30, 30, 12), (70, 60, 15)], (96, 96)))
    api.run_batch([path], "out", RECIPE)
    return path


def contents():
    return {file: file.read_bytes() for file in Path("out").rglob("*") if file.is_file()}


def saved_scales():
    """Return the pixel size in the outlines, and in the table."""
    table = pd.read_csv("out/particles.csv")
    return api.load("out")[0].calibration.nm, round(table["ecd_nm"][0] / table["ecd_px"][0], 3)


@pytest.fixture(params=["command line", "run_batch", "save", "dock"])
def write(request, image, capsys):
    """Return a function that saves the image with another pixel size, and returns what the user is told."""
    result = replace(api.analyze(image, OTHER), corrected=True)
    write_recipe(OTHER, Path("other.toml"))

    def attempt():
        if request.param == "command line":
            with pytest.raises(SystemExit) as stop:
                main(["analyze", "a.tif", "--out", "out", "--recipe", "other.toml"])
            told = capsys.readouterr().err
            assert stop.value.code == bool(told)
            return told
        try:
            if request.param == "run_batch":
                return " ".join(api.run_batch([image], "out", OTHER).failures)
            if request.param == "dock":
                return " ".join(save_into(Path("out"), result, None, OTHER).problems)
            api.save(result, "out", OTHER)
        except ParticleSizeError as error:
            return str(error)
        return ""

    return attempt


@contextmanager
def full_disk():
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def read_only_folder():
    """Permissions do not bind root, so the refusal is imitated."""
    real = io.open

    def guarded(file, mode="r", *arguments, **options):
        if set(mode) & set("wxa+") and Path(str(file)).resolve().is_relative_to(Path("out").resolve()):
            raise OSError(errno.EROFS, "Read-only file system", str(file))
        return real(file, mode, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        for module in (io, builtins):
            patch.setattr(module, "open", guarded)
        yield


@contextmanager
def held_open(name, times=np.inf):
    """Windows refuses to replace a file that another program has open."""
    real, refusals = os.replace, itertools.count()

    def guarded(source, target):
        if Path(target).name == name and next(refusals) < times:
            raise PermissionError(errno.EACCES, "Access is denied", str(source), 5, str(target))
        real(source, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", guarded)
        yield


@pytest.mark.parametrize(
    ("fault", "cause"),
    [pytest.param(full_disk, "disk is full", marks=on_linux), (read_only_folder, "read-only")],
)
def test_a_folder_that_takes_nothing_is_named_and_left_as_it_was(write, fault, cause):
    before = contents()
    with fault():
        told = write()
    assert (cause in told, "out" in told, files.PARTIAL in told) == (True, True, False)
    assert contents() == before


def test_a_table_that_excel_holds_costs_no_outline_and_the_next_save_renews_it(write):
    with held_open("particles.csv"):
        assert "particles.csv was not written, as it is open in another program" in write()
    assert saved_scales() == (2, 0.5)
    assert (write(), saved_scales()) == ("", (2, 2))


def test_a_virus_scanners_glance_is_waited_for(image):
    with held_open("outlines.geojson", times=2):
        assert api.run_batch([image], "out", OTHER).analysed == ["a.tif"]


def test_a_read_only_folder_fails_before_any_analysis(image, monkeypatch):
    monkeypatch.setattr(steps, "analyze", pytest.fail)
    with read_only_folder(), pytest.raises(ParticleSizeError, match="read-only"):
        api.run_batch([image], "out", OTHER)


@on_linux
def test_a_full_disk_stops_a_run_on_fibres(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("Length (mm),Width (um)\n" + "1.5,20\n" * 9)
    with full_disk(), pytest.raises(ParticleSizeError, match=r"a\.csv.*disk is full"):
        api.run_fibers(sorted(tmp_path.glob("*.csv")), tmp_path / "out")


def test_corrections_are_saved_although_the_overlay_or_the_recipe_fails(image, monkeypatch):
    def no_memory(*_, **__):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(images, "overlay_png", no_memory)
        saved = save_into(Path("out"), api.analyze(image, OTHER), None, OTHER)
    assert (saved.whole, "not enough memory" in saved.problems[0], saved_scales()) == (False, True, (2, 0.5))
    Path("out/recipe.toml").write_text("methd = 1")
    with pytest.raises(ParticleSizeError, match=r"methd.*particles are saved"):
        api.save(api.analyze(np.zeros((9, 9)), RECIPE), "out", RECIPE)
    assert len(api.load("out")) == 2


def test_arrays_never_replace_each_others_results(tmp_path):
    arrays = [np.full((9, 9), level) for level in (1, 2, 1)]
    places = [api.save(api.analyze(array, RECIPE), tmp_path, RECIPE).name for array in arrays]
    assert places == ["image", "image (2)", "image"]


def test_corrections_of_a_layer_with_no_file_are_not_replaced_unasked(tmp_path):
    layer, result = api.Micrograph(np.eye(9)), api.Result("CON", (9, 9), corrected=True)
    assert save_into(tmp_path, result, layer, RECIPE).image_folder.name == "_CON"
    assert save_into(tmp_path, replace(result, sample="other"), layer, RECIPE) is None


def test_a_kill_during_a_save_leaves_the_old_outlines_and_the_next_run_tidies_up(image, python):
    before = contents()
    code = """
        import os
        from napari_particlesize import api
        recipe = api.Recipe(method="threshold", pixel_size="2 nm")
        os.fsync = lambda file: (os.ftruncate(file, 100), os._exit(9))
        api.save(api.analyze("a.tif", recipe), "out", recipe)
    """
    assert python(code).returncode == 9
    assert {file.name[:9] for file in contents().keys() - before.keys()} == {files.PARTIAL, ".write.lo"}
    assert saved_scales() == (0.5, 0.5)
    api.run_batch([image], "out", RECIPE)
    assert contents() == before


def test_an_image_that_gets_a_batch_killed_keeps_no_other_from_the_report(image, python):
    for name in ("0 huge.tif", "b.tif"):
        Path(name).write_bytes(image.read_bytes())
    code = """
        import os
        from napari_particlesize import api
        from napari_particlesize.workflow.batch import steps
        analyze = steps.analyze
        steps.analyze = lambda *a, **k: os._exit(9) if "huge" in k["name"] else analyze(*a, **k)
        api.run_batch(["."], "out", api.read_recipe("out/recipe.toml"))
    """
    first, second = python(code), python(code)
    assert (first.returncode, second.returncode) == (9, 9)
    assert "0 huge.tif: the last run was killed" in second.stderr
    summary = json.loads(Path("out/summary.json").read_bytes())
    assert (list(summary["images"]), "more memory" in summary["failures"][0]) == (["a.tif", "b.tif"], True)
    outcome = api.run_batch(["."], "out", RECIPE)
    assert (outcome.analysed, outcome.failures, list(Path("out").glob(".*"))) == (["0 huge.tif"], [], [])


@on_linux
def test_an_image_too_large_for_the_memory_fails_alone_and_in_a_sentence(image, python):
    tile = np.zeros((1024, 1024), np.uint8)
    options = {"shape": (10240, 10240), "dtype": tile.dtype, "tile": tile.shape, "compression": "zstd"}
    tifffile.imwrite("0 huge.tif", itertools.repeat(tile, 100), **options)
    code = """
        import resource, psutil
        from napari_particlesize import api
        from napari_particlesize.cli.main import main
        recipe = api.read_recipe("out/recipe.toml")
        api.run_batch(["a.tif"], "warm", recipe)
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 400_000_000, -1))
        try:
            api.analyze("0 huge.tif", recipe)
        except api.ParticleSizeError as error:
            print(error)
        main(["analyze", "0 huge.tif", "a.tif", "--out", "new", "--method", "threshold"])
    """
    ended = python(code)
    assert ended.stdout.startswith("There is not enough memory"), ended.stderr
    assert ended.stderr.startswith("0 huge.tif: There is not enough memory")
    assert (ended.returncode, [result.name for result in api.load("new")]) == (1, ["a.tif"])


@pytest.mark.parametrize(
    "words", ["DefaultCPUAllocator: not enough memory", "CUDA out of memory.", "std::bad_alloc"]
)
def test_a_librarys_own_words_for_no_memory_are_understood(words):
    assert explain(RuntimeError(words)) == explain(MemoryError())
