import numpy as np
import pytest
from qtpy.QtCore import Qt

from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.simulate.shells import ShellScene, simulate_shells


def test_overlapping_outlines_are_edited_as_shapes_and_sorted(user):
    scene = Scene(shape=(400, 400), count=24, kinds=("hexagon", "rod"), aspect=2, layout="overlapping")
    image, truth = simulate(scene, seed=3)
    user.open(image)
    dock = user.show("Overlapping")
    user.press("Fit outlines")
    user.settle()
    layer = dock.outlines.existing
    assert len(layer.data) == len(user.table) == 24
    assert set(layer.features["class"]) == {"hexagon", "rod"}
    user.press("Show the binary DoG")
    user.settle()
    assert set(np.unique(dock.sign.existing.data)) == {0, 1, 2}
    assert np.array(dock.sign.existing.extent.world) == pytest.approx(np.array([[0, 0], [399, 399]]), abs=2)
    user.press("Show the binary DoG")

    before = user.table.iloc[5]
    user.viewer.layers.selection.active, layer.mode = layer, "select"
    x, y = before[["x_px", "y_px"]]
    user.drag((x, y), (x + 4, y), (x + 8, y), (x + 12, y))
    user.settle()
    moved = user.table.iloc[-1]
    assert (len(user.table), moved["origin"]) == (24, "drawn")
    assert moved["x_px"] > x + 5
    assert moved["ecd_px"] == pytest.approx(before["ecd_px"], rel=0.005)
    user.press("Use selected")
    assert len(user.workspace.recipe.binary_dog.drawn) == 1
    layer.remove_selected()
    assert (user.table["status"] == "rejected").sum() == 1
    user.undo()
    user.undo()
    user.settle()
    assert len(layer.data) == 24
    assert set(user.table["origin"]) == {"found"}

    dock = user.show("Shape classes")
    user.press("Sort by shape")
    user.settle()
    user.viewer.layers.selection.active = user.session.image
    rods = (truth["kind"] == "rod").sum()
    assert sorted(dock.shapes.classes.names) == ["hexagon", "rod"]
    assert (user.results.table.shown["shape_class"] == "rod").sum() == rods
    assert set(user.workspace.measuring.legend) == {"hexagon", "rod", "left out"}
    view = dock.plots.view
    user.drag_on(view, [view.position_of(0.12, 0.06), view.position_of(0.25, 0.02)])
    assert len(user.session.selection) == rods
    dock.which.setCurrentText("rod")
    user.type(dock.name, "wire")
    user.key(Qt.Key.Key_Delete)
    user.settle()
    assert user.workspace.recipe.shapes.names == "rod=wire"
    assert dock.shapes.classes.names == ("hexagon",)


def test_cores_are_found_and_corrected(user):
    image, truth = simulate_shells(ShellScene(per_side=3, shell=14, density=2), seed=1)
    user.open(image)
    dock = user.show("Core and shell")
    user.press("Find cores")
    user.settle()
    assert "First find" in dock.status.label.text()
    user.find_particles("binary-dog")
    user.press("Find cores")
    user.settle()
    assert user.table["cores"].tolist() == [1] * 9
    assert "Shell thickness: 1" in dock.findings.facts.text()

    x, y = truth.table.loc[5, ["x_px", "y_px"]]
    user.workspace.tools.choose("Select")
    user.click((x, y))
    user.press("Remove cores")
    user.settle()
    assert "No core: 11.1%" in dock.findings.facts.text()
    user.workspace.tools.choose("Circle")
    user.drag((x - 10, y), (x, y), (x + 10, y))
    user.session.select(user.session.result.particles.ids[-1:])
    user.press("Make it a core")
    user.press("Find cores")
    user.settle()
    assert user.table["cores"].tolist() == [1] * 9
    assert user.table["core_ecd_px"].min() == pytest.approx(20, abs=1)
