"""How the window responds: a SAM preview beside a bare decoder call, and edits beside napari's brush.

Usage: python benchmarks/window.py   (under xvfb-run where there is no display)
"""

import os
import tempfile
import time

import napari
import numpy as np
import shapely
from qtpy.QtCore import QEventLoop, QTimer

from napari_particlesize.core.prompt import Prompt
from napari_particlesize.core.settings.sam import SamSettings
from napari_particlesize.models.sam import load_sam
from napari_particlesize.simulate.particles import simulate
from napari_particlesize.simulate.scene import Scene
from napari_particlesize.widgets.jobs import Jobs
from napari_particlesize.widgets.launch import open_docks
from napari_particlesize.workflow import edits
from napari_particlesize.workflow.document import Edit


def wait(milliseconds, signal=None):
    loop = QEventLoop()
    timer = QTimer(singleShot=True, timeout=loop.quit)
    timer.start(milliseconds)
    if signal:
        signal.connect(loop.quit)
    loop.exec()


def settle():
    wait(150)
    while any(jobs.busy for jobs in workspace.parent().findChildren(Jobs)):
        wait(50)


def timed(action, cases):
    """Return the median milliseconds that `action` takes: alone, and with the canvas redrawn."""
    times = []
    for case in cases:
        settle()
        start = time.perf_counter()
        action(case)
        alone = time.perf_counter()
        viewer.window._qt_viewer.canvas.native.repaint()
        times.append(1000 * (np.array([alone, time.perf_counter()]) - start))
    return np.median(times, axis=0)


def stroke(layer, centre):
    """What napari does for a short drag of its brush."""
    layer.brush_size = 5
    with layer.block_history():
        for step in range(8):
            layer.paint((centre[1], centre[0] + 2 * step), 1_000_000)


def across(centre):
    return [(centre[0], centre[1] - 20), (centre[0], centre[1] + 20)]


def preview(centre):
    prompting = workspace.tools.prompting
    prompting.prompt = Prompt()
    prompting.point(tuple(centre), inside=True)
    wait(60_000, prompting.previewed)


def compare_edits(session, centres):
    apply = session.document.apply
    labels = session.labels.layer
    plain = viewer.add_labels(labels.data.copy(), colormap=labels.colormap, opacity=labels.opacity)
    brush = timed(lambda centre: stroke(plain, centre), centres[:7])
    viewer.layers.remove(plain)
    actions = {
        "delete": lambda at: apply(edits.reject(session.result, edits.pick(session.frame(), [at]))),
        "undo": lambda _: session.document.undo(),
        "split": lambda at: apply(edits.split(session.frame(), across(at))),
        "circle": lambda at: apply(edits.draw(session.frame(), shapely.Point(at + 20).buffer(6))),
        "brush": lambda at: stroke(labels, at),
    }
    print(f"  napari's own brush stroke: {brush[0]:.1f} ms; redrawn, {brush[1]:.1f} ms")
    for index, (name, action) in enumerate(actions.items()):
        ours = timed(action, centres[7 * index : 7 * index + 7])
        print(
            f"  {name}: "
            + "; ".join(f"{a:.1f} ms, {a / b:.2f} times that" for a, b in zip(ours, brush, strict=True))
        )


os.environ["PARTICLESIZE_UNSAVED"] = tempfile.mkdtemp()
viewer = napari.Viewer()
workspace = open_docks(viewer)["Find"].workspace
for count in (50, 5000):
    image, truth = simulate(Scene(shape=(4096, 4096), count=count, size=25), seed=count)
    viewer.layers.clear()
    viewer.add_image(image)
    settle()
    workspace.session.document.apply(Edit(after=truth), by_hand=False)
    centres = np.c_[truth["x_px"], truth["y_px"]]
    print(f"{count} particles on 4096 × 4096")
    compare_edits(workspace.session, centres)

near = centres[np.argsort(np.hypot(*(centres - 2048).T))[:12]]
preview(near[0])
sam = load_sam(SamSettings())
embedding = sam.encode(image[:1024, :1024])
bare = timed(
    lambda _: sam.decode(embedding, points=np.ones((1, 1, 2)), labels=np.ones((1, 1)), several=True), near
)[0]
ours = timed(preview, near)[0]
print(f"Click to preview: {ours:.0f} ms, {ours / bare:.2f} times a bare decoder call ({bare:.0f} ms)")
viewer.close()
