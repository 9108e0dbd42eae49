import numpy as np
import pytest
import shapely
from safetensors.torch import load_file

from napari_particlesize.core.errors import Cancelled, ParticleSizeError
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.core.settings.detector import DetectorSettings
from napari_particlesize.measure.scores import outline_f1
from napari_particlesize.methods.detector.detection import detect
from napari_particlesize.methods.teach import adapt, teach
from napari_particlesize.models.detector import load
from napari_particlesize.simulate.particles import Scene, simulate


def rods_among_discs(seed):
    image, truth = simulate(Scene(shape=(320, 320), kinds=("rod", "disc"), size=13, count=56), seed=seed)
    return image, truth.with_columns(rejected=truth["kind"] != "rod")


def test_one_image_teaches_what_counts_in_another(tmp_path):
    report = teach([rods_among_discs(0)], tmp_path / "rods.safetensors", steps=50)
    assert report.improved
    assert report.after > report.before
    assert load_file(report.path).keys() == load().weights.keys()
    image, truth = rods_among_discs(1)
    before, after = (
        1
        - outline_f1(
            detect(image, DetectorSettings(model=model)).outlines, truth.outlines[~truth["rejected"]]
        )
        for model in (None, report.path)
    )
    assert after < before / 2


def test_dark_particles_stay_apart_from_bright_holes_whichever_there_are_more_of(tmp_path):
    def film(seed, dark):
        image, truth = simulate(Scene(shape=(256, 256), size=16, count=40), seed=seed)
        holes = np.arange(len(truth)) >= dark
        near = draw_labels(shapely.buffer(truth.outlines[holes], 3), truth.ids[holes], image.shape) > 0
        return np.where(near, 2 - image, image), truth.where(~holes)

    report = teach([film(0, dark=28)], tmp_path / "dark.safetensors", steps=50)
    image, truth = film(1, dark=12)
    assert outline_f1(detect(image, DetectorSettings(model=report.path)).outlines, truth.outlines) > 0.9


def test_the_tested_particles_are_hidden_from_training():
    lesson = adapt._Lesson.of(*rods_among_discs(0))
    example, tested = lesson.example(supported=False, polarity=1), lesson.in_test(lesson.outlines)
    assert example.labels.max() == (~tested).sum() < len(tested)
    x, y = adapt._centres(lesson.outlines).round().astype(int).T
    assert np.array_equal(example.levels[0][2, y, x] == 0, tested)


def test_teaching_that_harms_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(adapt, "_RATE", 0.03)
    image, truth = simulate(Scene(shape=(192, 192), count=10, size=20))
    report = teach([(image, truth)], tmp_path / "model.safetensors", steps=3)
    assert not report.improved
    assert "changes nothing" in str(report)
    assert detect(image, DetectorSettings(model=report.path)).table.equals(
        detect(image, DetectorSettings()).table
    )


def test_cancelling_keeps_the_old_file(tmp_path):
    def progress(fraction, message="", found=None):
        if message == "Teaching":
            raise Cancelled

    (out := tmp_path / "model.safetensors").write_text("old")
    with pytest.raises(Cancelled):
        teach([rods_among_discs(0)], out, progress=progress)
    assert out.read_text() == "old"


@pytest.mark.parametrize(
    ("images", "count", "cause"), [(0, 5, "4 or more"), (1, 3, "4 or more"), (21, 5, "at most 20")]
)
def test_too_little_or_too_much_is_refused(images, count, cause, tmp_path):
    with pytest.raises(ParticleSizeError, match=cause):
        teach([simulate(Scene(shape=(192, 192), count=count))] * images, tmp_path / "model.safetensors")
