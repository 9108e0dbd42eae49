from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import assume, example, given
from hypothesis import strategies as st

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.result import Region, Result
from napari_particlesize.measure.table import measure
from napari_particlesize.workflow import core_shell as cores
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.document import Document
from napari_particlesize.workflow.store import frame_labels, read_outlines, write_outlines

IMAGE = np.random.default_rng(0).random((80, 80), np.float32)
CIRCLES = [
    shapely.Point(x, y).buffer(r) for x, y, r in [(20, 20, 10), (38, 24, 9), (55, 55, 14), (55, 55, 3)]
]


def new_document():
    return Document(Result("a.tif", (80, 80), particles=Particles.from_outlines(CIRCLES), next_id=5))


def frame_of(document):
    return edits.Frame(document.result, 0, IMAGE)


def painted(document, start, end, value):
    labels = frame_labels(document.result, 0)
    (x0, x1), (y0, y1) = sorted(map(int, (start[0], end[0]))), sorted(map(int, (start[1], end[1])))
    labels[y0 : y1 + 1, x0 : x1 + 1] = value
    return labels


def make(document, kind, start, end, value):
    frame = frame_of(document)
    return {
        "delete": lambda: edits.reject(frame.result, edits.pick(frame, [start])),
        "split": lambda: edits.split(frame, [start, end]),
        "merge": lambda: edits.merge(frame, [start, end]),
        "circle": lambda: edits.draw(frame, edits.ellipse(frame.result, start, end)),
        "caliper": lambda: edits.caliper(frame, start, end),
        "move": lambda: edits.reshape(frame, *edits.dragged(frame, start, end, resize=False, reach=9)),
        "resize": lambda: edits.reshape(frame, *edits.dragged(frame, start, end, resize=True, reach=9)),
        "core": lambda: cores.make_cores(frame.result, [value]),
        "scale": lambda: edits.recalibrate(frame.result, Calibration(value + 1, 1, "typed")),
        "paint": lambda: edits.paint(frame, painted(document, start, end, value), (0, 0)),
    }[kind]()


points = st.tuples(st.floats(0, 79), st.floats(0, 79))
kinds = st.sampled_from(
    ["delete", "split", "merge", "circle", "caliper", "paint", "move", "resize", "core", "scale"]
)
steps = st.lists(st.tuples(kinds, points, points, st.integers(0, 6)), max_size=6)


def edited(steps):
    document = new_document()
    states = [document.result]
    for step in steps:
        try:
            edit = make(document, *step)
        except ParticleSizeError:
            continue
        document.apply(edit)
        states += [document.result] if edit else []
    return document, states


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.particles.table, other.particles.table, check_exact=True)
    assert one.calibration == other.calibration


@given(steps)
@example([("core", (0, 0), (0, 0), 4)])
def test_undo_and_redo_revisit_every_state_and_no_id_is_reused(steps):
    document, states = edited(steps)
    assert shapely.is_valid(document.result.particles.outlines).all()
    for state in reversed(states[:-1]):
        document.undo()
        assert_same(document.result, state)
    assert not document.result.corrected
    assert document.result.next_id > max(state.particles.ids.max(initial=0) for state in states)
    for state in states[1:]:
        document.redo()
        assert_same(document.result, state)


@given(steps)
@example([("core", (0, 0), (0, 0), 4)])
def test_any_edited_result_reopens_unchanged(tmp_path_factory, steps):
    result = replace(
        edited(steps)[0].result,
        name='=µ "x".tif',
        calibration=Calibration(0.1, 1 / 3, "typed"),
        regions=(Region("exclude", CIRCLES[0]),),
        annotations=((1, 2, 3, 4),),
    )
    path = tmp_path_factory.mktemp("result") / "outlines.geojson"
    write_outlines(result, path)
    reopened = read_outlines(path)
    assert_same(reopened, result)
    assert vars(reopened) | {"particles": None} == vars(result) | {"particles": None}


@given(points, points, st.sampled_from([0, 1, 3, 9]))
def test_a_stroke_keeps_every_painted_pixel_and_moves_no_other_particle(start, end, value):
    document = new_document()
    before = frame_labels(document.result, 0)
    labels = painted(document, start, end, value)
    document.apply(edits.paint(frame_of(document), labels, (0, 0)))
    after, changed = frame_labels(document.result, 0), labels != before
    # A particle that lies wholly hidden under the stroke is the next test's case.
    y, x = np.nonzero(changed)
    under = {id_ for id_, circle in enumerate(CIRCLES, 1) if shapely.intersects_xy(circle, x, y).any()}
    assume(under <= {value, *before[changed]})
    assert (after[changed] == (5 if value == 9 else value)).all()
    assert np.array_equal(after > 0, labels > 0)
    for id_ in {1, 2, 3, 4} - {value, *before[changed]}:
        assert document.result.particles.table.at[id_, "outline"] == CIRCLES[id_ - 1]


def test_erasing_the_top_particle_uncovers_the_one_beneath_and_leaves_it_whole():
    document = new_document()
    document.apply(edits.paint(frame_of(document), painted(document, (53, 53), (53, 53), 0), (0, 0)))
    outlines = document.result.particles.table["outline"]
    assert frame_labels(document.result, 0)[53, 53] == 3
    assert outlines[3] == CIRCLES[2]
    assert not outlines[4].contains(shapely.Point(53, 53))


def test_a_click_picks_the_particle_on_top():
    assert list(edits.pick(frame_of(new_document()), [(55, 55)])) == [4]


def test_circle_is_round_on_the_specimen_with_oblong_pixels():
    document = Document(Result("a", (80, 80), calibration=Calibration(2, 1, "typed")))
    document.apply(edits.draw(frame_of(document), edits.ellipse(document.result, (20, 40), (60, 40))))
    (row,) = measure(document.result).itertuples()
    assert (row.ecd_nm, row.aspect_ratio) == pytest.approx((40, 1), rel=0.002)


def test_a_new_run_drops_its_version_of_what_the_user_corrected():
    document = new_document()
    document.apply(edits.reject(document.result, [1]))
    document.apply(edits.caliper(frame_of(document), (29, 24), (47, 24)))
    found = replace(document.result, particles=Particles.from_outlines(CIRCLES[:3]), analysed_frames=(0,))
    document.apply(edits.adopt(document.result, found))
    table = measure(document.result)
    assert table[["id", "status", "origin"]].values.tolist() == [
        [1, "rejected", "found"],
        [5, "ok", "drawn"],
        [6, "ok", "found"],
    ]


def test_damaged_and_newer_files_are_named(tmp_path):
    path = tmp_path / "outlines.geojson"
    write_outlines(new_document().result, path)
    text = path.read_text()
    for content, cause in [
        (text[:900], "damaged"),
        (text.replace('"rejected":false', '"x":0'), "damaged"),
        (text.replace('"format":1', '"format":2'), "newer"),
    ]:
        path.write_text(content)
        with pytest.raises(ParticleSizeError, match=cause):
            read_outlines(path)
