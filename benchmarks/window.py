"""The docks' cases of `speed.py`: how long each job takes, and how long the window stalls meanwhile.

A job lasts until the tables and plots have followed. A stall is a gap between the ticks of a timer on the
main thread, so it includes redrawing, and waiting for Python's lock while workers or the safety copy run.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakSet

import numpy as np
import shapely
from timing import Bench, Row, Timing, case, median, python, timed
from timing.jobs import analysis, stored

from napari_particlesize import api
from napari_particlesize.simulate.particles import Scene, simulate

clock = time.perf_counter
_START = """
import sys, npe2.manifest.schema as schema
if sys.argv[1] == "without":
    every = schema.metadata.distributions
    schema.metadata.distributions = lambda: (d for d in every() if d.name != "napari-particlesize")
import napari, npe2
viewer = napari.Viewer()
viewer.window._qt_window.repaint()
assert ("napari-particlesize" in npe2.PluginManager.instance()) == (sys.argv[1] == "with")
assert not any(name.startswith("napari_particlesize") for name in sys.modules)
viewer.close()
"""


class Window:
    """The window that `particlesize` opens, on a laptop's screen."""

    def __init__(self) -> None:
        from napari_particlesize.widgets.launch import new_window
        from napari_particlesize.widgets.parts.background import Jobs

        # Searching the widgets for them at every tick would itself stall the window.
        self.every_jobs, make = WeakSet(), Jobs.__init__
        Jobs.__init__ = lambda jobs, *parent: (make(jobs, *parent), self.every_jobs.add(jobs))[0]
        self.viewer, self.docks = new_window()
        self.viewer.window.resize(1366, 740)
        self.workspace = self.docks["Find"].workspace
        self.time(lambda: None)

    def time(self, action: Callable[[], object], until: Callable[[], bool] | None = None) -> Timing:
        """Act from the event loop, and run it until all work has ended, or `until` holds."""
        from qtpy.QtCore import QEventLoop, Qt, QTimer

        loop, ticks, began = QEventLoop(), [clock()], time.time()
        ended, quiet_since = 0.0, began

        def tick() -> None:
            nonlocal ended, quiet_since
            if acting := len(ticks) == 1:
                action()
            ticks.append(clock())
            if acting or until or any(jobs.busy for jobs in self.every_jobs):
                ended, quiet_since = ticks[-1], time.time()
            if until() if until else time.time() - quiet_since > 0.3:  # Longer than the docks' own timers.
                loop.quit()

        timer = QTimer(timerType=Qt.TimerType.PreciseTimer, timeout=tick)
        timer.start(2)
        loop.exec()
        timer.stop()
        return Timing(ended - ticks[0], (began, time.time()), stall=float(np.diff(ticks).max()))

    def typical(self, action: Callable[[int], object], repeats: int = 3) -> Timing:
        """Return the median time and the median stall."""
        timings = [self.time(partial(action, repeat)) for repeat in range(repeats)]
        return replace(median(timings), stall=float(np.median([timing.stall for timing in timings])))

    def open(self, path: Path) -> Timing:
        return self.time(lambda: self.viewer.open(path, plugin="napari-particlesize"))

    def show(self, dock: str):
        from napari_particlesize.widgets.window.placing import show_dock

        self.time(lambda: self.docks.update({dock: show_dock(self.viewer, dock)}))
        return self.docks[dock]

    def press(self, dock: str, text: str) -> Timing:
        self.show(dock)
        timing = self.time(self.docks[dock].buttons[text].click)
        if self.docks[dock].status.shows_fault:
            raise RuntimeError(self.docks[dock].status.label.text())
        return timing

    def refresh(self) -> float:
        """Return the stall of napari's own refresh of the current image's labels, with the redraw."""
        return self.typical(lambda _: self.workspace.session.labels.layer.refresh(), 5).stall

    def adding(self, layer) -> float:
        """Return the stall of adding a copy of a layer to napari."""
        from napari.layers import Layer

        active, parts = self.viewer.layers.selection.active, layer.as_layer_data_tuple()
        docks, self.workspace.docks = self.workspace.docks, []  # They would open the copy.
        stall = self.time(lambda: self.viewer.add_layer(Layer.create(*parts))).stall
        self.viewer.layers.pop()
        self.viewer.layers.selection.active, self.workspace.docks = active, docks
        self.time(lambda: None)
        return stall


def _row(job: str, ours: Timing, stall: float, of: str = "refresh", note: str = "") -> Row:
    said = f"stall {ours.stall / stall:.1f} × napari's {of} ({1000 * stall:.0f} ms)"
    return Row(job, "dock", ours, note=f"{said}; {note}" if note else said)


def _worst(job: str, timings: dict[str, Timing], refresh: float) -> Row:
    name = max(timings, key=lambda name: timings[name].stall)
    others = ", ".join(f"{other} {timings[other].stall / refresh:.1f}" for other in timings if other != name)
    return _row(f"{job}: {name}", timings[name], refresh, note=others)


def _edits(window: Window, centres: np.ndarray, repeats: int) -> dict[str, Timing]:
    """Time what the tools do when the mouse button is released."""
    session, tools, spots = window.workspace.session, window.workspace.tools, iter(centres)

    def gesture(tool: str, *offsets: tuple[float, float]) -> Callable[[int], None]:
        def make(_: int) -> None:
            tools.tool, at = tool, next(spots)
            tools.finish(session, [tuple(at + offset) for offset in offsets], shift=False)

        return make

    def brush(_: int) -> None:
        layer, (x, y) = session.labels.layer, next(spots)
        layer.brush_size = 15
        layer.paint((y, x + 10), session.result.next_id)

    def merge(_: int) -> None:
        at = next(spots)
        nearest = centres[np.argsort(np.hypot(*(centres - at).T))[1]]
        tools.tool = "Merge"
        tools.finish(session, [tuple(at), tuple(nearest)], shift=False)

    actions = {
        "delete": gesture("Delete", (0, 0)),
        "split": gesture("Split", (0, -20), (0, 20)),
        "merge": merge,
        "move": gesture("Move", (0, 0), (3, 3)),
        "circle": gesture("Circle", (10, 10), (22, 10)),
        "caliper": gesture("Caliper", (-9, 0), (9, 0)),
        "brush": brush,
        "undo": lambda _: session.document.undo(),
    }
    timings = {name: window.typical(action, repeats) for name, action in actions.items()}
    tools.put_down()
    return timings


def _looking(window: Window, repeats: int) -> dict[str, Timing]:
    from qtpy.QtCore import Qt

    workspace, results = window.workspace, window.docks["Results"]
    session, measuring, ids = workspace.session, workspace.measuring, workspace.session.result.particles.ids
    actions = {
        "filter": lambda n: workspace.settings.update_section("filters", smallest=f"{22 + n} px"),
        "select one": lambda n: session.select(ids[n : n + 1]),
        "select half": lambda n: session.select(ids[n::2]),
        "table": lambda n: (
            results.tabs.setCurrentIndex(1),
            results.table.sortByColumn(2 + n, Qt.SortOrder.AscendingOrder),
        ),
        "gallery": lambda n: results.tabs.setCurrentIndex(2 - n % 2),
        "histogram": lambda n: results.plots.percent.toggle(),
        "colour": lambda n: measuring.set_colour(("ecd_px", "circularity", "solidity")[n]),
    }
    timings = {name: window.typical(action, repeats) for name, action in actions.items()}
    window.time(lambda: (session.select([]), results.tabs.setCurrentIndex(0), measuring.set_colour("status")))
    return timings


def _main_job(bench: Bench, window: Window, scene: Scene, repeats: int) -> Iterator[Row]:
    from napari_particlesize.widgets.panels.save_result import save

    image, truth = simulate(scene, seed=1000)
    path, workspace, what = stored(bench, image), window.workspace, f"{len(truth):,} particles"
    window.viewer.layers.clear()
    workspace.settings.replace(api.Recipe())
    window.open(path)
    session = workspace.session
    found = window.press("Find", "Find particles")
    refresh, adding = window.refresh(), window.adding(session.labels.layer)
    in_python = analysis(image, api.Recipe())[0]
    row = _row(f"Find particles, {image.shape[1]}² px, {what}", found, adding, "adding the labels")
    yield replace(row, baseline="The same in Python", theirs=in_python)

    centres = np.c_[truth["x_px"], truth["y_px"]][np.argsort(-shapely.area(truth.outlines))]
    yield _worst(f"Worst edit, {what}", _edits(window, centres, repeats), refresh)
    looking = _looking(window, repeats)
    window.open(stored(bench, image[::-1]))
    other = workspace.session
    window.time(lambda: setattr(window.viewer.layers.selection, "active", session.image))
    looking["switch image"] = window.typical(
        lambda n: setattr(window.viewer.layers.selection, "active", (other, session)[n % 2].image), 2
    )
    window.viewer.layers.remove(other.image)
    yield _worst(f"Worst of Results, {what}", looking, refresh)

    session.folder = bench.scratch / what
    saved = window.time(lambda: save(window.docks["Results"], session))
    yield _row(f"Save, {what}", saved, refresh)
    window.viewer.layers.clear()
    yield _row(f"Reopen, {what}", window.open(session.folder), adding, "adding the labels")
    yield _row(f"Shape classes, {what}", window.press("Shape classes", "Sort by shape"), refresh)


@case
def dock_start(bench: Bench) -> Iterator[Row]:
    """napari's start, with the plugin installed and without."""
    runs = [
        [python("-c", _START, mode) for mode in ("with", "without")] for _ in range(1 if bench.quick else 4)
    ]
    ours, theirs = (min(each, key=lambda timing: timing.seconds) for each in zip(*runs, strict=True))
    yield Row("Starting napari", "dock", ours, "Without the plugin", theirs, "no module of ours is imported")


@case
def dock_main(bench: Bench) -> Iterator[Row]:
    """Finding, correcting, looking, saving and reopening, with 100 and with 20,000 particles."""
    window = Window()
    window.open(stored(bench, simulate(Scene(shape=(256, 256), count=10), seed=0)[0]))
    first = window.press("Find", "Find particles")
    yield Row("The first Find particles, which loads the network", "dock", first)
    yield from _main_job(
        bench, window, Scene(shape=(384, 384) if bench.quick else (1024, 1024), count=100, size=25), 3
    )
    if not bench.quick:
        yield from _main_job(bench, window, Scene(shape=(6144, 6144), count=20_000, size=22), 1)

    find = window.docks["Find"]
    window.time(find.search, until=find.status.cancel_button.isVisible)
    cancel = window.time(find.status.cancel_button.click, until=lambda: not find.jobs.busy)
    yield Row("Cancel, until the dock is free", "dock", cancel)
    window.viewer.close()


@case
def dock_prompts(bench: Bench) -> Iterator[Row]:
    """From a click to SAM's preview, once that part of the image is encoded."""
    from napari_particlesize.models.sam import load_sam

    window, side = Window(), 256 if bench.quick else 1024
    image, truth = simulate(Scene(shape=(side, side), count=100, size=25), seed=1000)
    window.open(stored(bench, image))
    prompting = window.workspace.tools.prompting
    centres = np.c_[truth["x_px"], truth["y_px"]]
    clicks = []
    for centre in centres[np.argsort(np.hypot(*(centres - side / 2).T))[:10]]:
        window.time(prompting.clear)
        click = partial(prompting.point, tuple(centre), inside=True)
        clicks.append(window.time(click, until=lambda: not window.workspace.tools.jobs.busy))
    sam = load_sam(window.workspace.recipe.sam)
    one = {"points": np.ones((1, 1, 2)), "labels": np.ones((1, 1)), "several": True}
    bare = timed(partial(sam.decode, sam.encode(image), **one), repeats=9)
    yield Row("Click to SAM's preview", "dock", median(clicks[1:]), "A bare decoder call", bare)
    window.viewer.close()


@case
def dock_methods(bench: Bench) -> Iterator[Row]:
    """The other docks, on their samples and on nine times as much."""
    from napari_particlesize.simulate.fibers import Suspension, simulate_pulp
    from napari_particlesize.simulate.samples import SAMPLES

    window = Window()
    workspace, viewer = window.workspace, window.viewer

    def tiled(name: str, times: int) -> np.ndarray:
        image = SAMPLES[name]()[0].grey()
        return np.pad(image, [(0, side * (times - 1)) for side in image.shape], mode="symmetric")

    jobs = {
        ("Overlapping", "Fit outlines"): partial(tiled, "overlapping"),
        ("Core and shell", "Find cores"): partial(tiled, "core-shell"),
        ("Agglomerates", "Find primaries"): partial(tiled, "agglomerates"),
        ("Fibres", "Find fibres"): lambda times: simulate_pulp(
            Suspension(frames=4 * times**2, shape=(400, 480), per_frame=16)
        )[0],
    }
    for (dock, text), draw in jobs.items():
        # The first run imports the method, and is not reported.
        for run, times in enumerate((1, 1) if bench.quick else (1, 1, 3)):
            viewer.layers.clear()
            workspace.settings.replace(api.Recipe())
            window.open(stored(bench, draw(times)))
            if dock == "Core and shell":
                window.press("Find", "Find particles")
            timing = window.press(dock, text)
            if run:
                count, adding = (
                    len(workspace.measuring.shown.table),
                    window.adding(workspace.session.labels.layer),
                )
                yield _row(f"{text}, {count:,} particles", timing, adding, "adding the labels")
        viewer.window.remove_dock_widget(window.docks.pop(dock))

    viewer.layers.clear()
    workspace.settings.replace(api.Recipe())
    batch, count, folder = window.docks["Batch"], 2 if bench.quick else 20, bench.scratch / "batch"
    for seed in range(count):
        (sample := folder / "ab"[seed % 2]).mkdir(parents=True, exist_ok=True)
        stored(replace(bench, scratch=sample), simulate(Scene(count=50, size=25), seed=seed)[0])
    batch.inputs.setText(str(folder))
    batch.out.setText(str(bench.scratch / "results"))
    yield Row(f"Analyse the folder, {count} images", "dock", window.press("Batch", "Analyse the folder"))
    window.press("Batch", "Next")
    turned, session = window.press("Batch", "Next"), workspace.session
    yield _row("Next image of a batch", turned, window.adding(session.labels.layer), "adding the labels")
    window.show("Compare").add(bench.scratch / "results")
    yield Row("Compare its two samples", "dock", window.press("Compare", "Compare"))
    viewer.close()
