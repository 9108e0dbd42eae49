"""Thumbnails of the particles on show, from one image or a whole sample, in which wrong ones stand out."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely
from qtpy.QtCore import QAbstractListModel, QPointF, QSize, Qt, Signal
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QAbstractItemView, QListView

from napari_particlesize.core.micrograph import Micrograph, intensity_range
from napari_particlesize.core.result import Result
from napari_particlesize.io.source import source_image
from napari_particlesize.measure.descriptors import split_unit
from napari_particlesize.measure.statistics.oddness import oddness
from napari_particlesize.measure.wording import rounded
from napari_particlesize.report.colours import COUNTED, LEFT_OUT
from napari_particlesize.widgets.parts.background import NUMBERS, Jobs
from napari_particlesize.widgets.parts.pictures import Pictures
from napari_particlesize.widgets.parts.table_view import cell_text
from napari_particlesize.widgets.state.measured import Measured
from napari_particlesize.widgets.window.images import OpenImages
from napari_particlesize.workflow.folder.entries import image_folder
from napari_particlesize.workflow.store import OUTLINES, read_result

ODDNESS = "oddness"
_SIDE = 62


class _Key(NamedTuple):
    """All that a thumbnail depends on. `image` is the open image, or the folder of a saved one."""

    image: Any
    frame: int
    id: int
    ok: bool
    place: tuple[float, ...]


class _Model(QAbstractListModel):
    def __init__(self, parent: Gallery) -> None:
        super().__init__(parent)
        self.rows, self.caption = pd.DataFrame(), ""

    def rowCount(self, parent: Any = None) -> int:
        return len(self.rows)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            value, unit = self.rows[self.caption].iat[index.row()], split_unit(self.caption)[1]
            return (
                f"{rounded(value)} {unit}"
                if isinstance(value, float) and pd.notna(value)
                else cell_text(value)
            )
        if role == Qt.ItemDataRole.DecorationRole:
            return self.parent().picture_of(self.rows.iloc[index.row()])
        if role == Qt.ItemDataRole.ToolTipRole:
            row = self.rows.iloc[index.row()]
            return f"{row['image']}, particle {row['id']}: {row['status']}".replace("<", "‹")
        return None


class Gallery(QListView):
    picked = Signal(object)
    """The user selected these particles of the image in view, and perhaps some `elsewhere`."""
    delete_pressed = Signal()

    def __init__(self, images: OpenImages, *, only: str = "") -> None:
        """`only` names the one status to show."""
        super().__init__(viewMode=QListView.ViewMode.IconMode, resizeMode=QListView.ResizeMode.Adjust)
        self.setToolTip("Select thumbnails, with Shift or Ctrl for several; the Delete key deletes them.")
        self._images, self._only, self.jobs = images, only, Jobs(self)
        self._model, self._pictures = _Model(self), Pictures(self, _SIDE, self._maker)
        self._sightings = pd.DataFrame()
        self.setModel(self._model)
        self.setMovement(QListView.Movement.Static)
        self.setUniformItemSizes(True)
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setGridSize(QSize(_SIDE + 6, _SIDE + 20))
        self.setStyleSheet("QListView { font-size: 8pt } QListView::item { padding: 0; margin: 0 }")
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.selectionModel().selectionChanged.connect(self._selection_changed)

    @property
    def rows(self) -> pd.DataFrame:
        return self._model.rows

    @property
    def elsewhere(self) -> dict[str, list[int]]:
        """The selected particles of other images, by the image's name."""
        rows = self._selected(own=False)
        return {str(name): ids.tolist() for name, ids in rows.groupby("image")["id"]} if len(rows) else {}

    def show_particles(self, measured: Measured | None, order: str) -> None:
        """Show all but the rejected, sorted by a column or with the oddest first."""
        if measured is None or not len(measured.overview.population.table):
            self.jobs.cancel()
            self._show((pd.DataFrame(), ""))
        else:
            self.jobs.run("sort", lambda _: _sorted(measured, order, self._only), self._show, queue=NUMBERS)

    def picture_of(self, row: pd.Series) -> Any:
        session = self._images.current
        image: Any = session
        if session and session.folder and not row["own"]:
            image = image_folder(session.folder, row["image"])
        place = tuple(np.nan_to_num([row["x_px"], row["y_px"], row["ecd_px"]]).tolist())
        return self._pictures.get(_Key(image, row["frame"], row["id"], row["status"] == "ok", place))

    def keyPressEvent(self, event: Any) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.delete_pressed.emit()
        elif event.key() == Qt.Key.Key_H:
            event.ignore()  # It hides the outlines.
        else:
            super().keyPressEvent(event)

    def _show(self, shown: tuple[pd.DataFrame, str]) -> None:
        scrolled = self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._sightings, self._model.caption = rows, _ = shown
        self._model.rows = rows.drop_duplicates("track") if len(rows) else rows
        self._model.endResetModel()
        self.verticalScrollBar().setValue(scrolled)

    def _selected(self, *, own: bool) -> pd.DataFrame:
        """Return every sighting of the selected particles, so that none comes back through another image."""
        if not (chosen := [index.row() for index in self.selectedIndexes()]):
            return pd.DataFrame()
        rows = self._sightings
        return rows[rows["track"].isin(self.rows["track"].iloc[chosen]) & (rows["own"] == own)]

    def _selection_changed(self) -> None:
        self.picked.emit(list(self._selected(own=True).get("id", [])))

    @staticmethod
    def _maker(keys: Sequence[_Key]) -> Callable[[], dict[_Key, QImage]]:
        """One frame is read at a time, so that the first thumbnails come soon."""
        image, frame = keys[0][:2]
        keys = [key for key in keys if key[:2] == (image, frame)]
        snapshot = None if image is None or isinstance(image, Path) else (image.result, image.micrograph)

        def work() -> dict[_Key, QImage]:
            result, micrograph = snapshot or _saved(image, (image / OUTLINES).stat().st_mtime_ns)
            pixels = micrograph.grey(frame) if micrograph else np.zeros((1, 1), np.float32)
            step = max(1, max(pixels.shape) // 512)
            levels, table = (
                intensity_range(pixels[: result.imaged_rows : step, ::step]),
                result.particles.table,
            )
            return {
                k: _thumbnail(table.loc[k.id], pixels, levels, ok=k.ok) for k in keys if k.id in table.index
            }

        return work


def _sorted(measured: Measured, order: str, only: str) -> tuple[pd.DataFrame, str]:
    """Return the rows in their order, and the column that captions them."""
    population = measured.overview.population
    rows = population.table.assign(own=measured.overview.own)
    rows = rows[rows["status"] == only] if only else rows
    if order in rows:
        return rows[rows["status"] != "rejected"].sort_values(order, kind="stable"), order
    rows = rows.iloc[np.argsort(-oddness(rows), kind="stable")]
    return rows[rows["status"] != "rejected"], measured.overview.summary.column


@lru_cache(3)
def _saved(place: Path, modified: int) -> tuple[Result, Micrograph | None]:
    return (result := read_result(place)), source_image(result)


def _thumbnail(particle: pd.Series, pixels: np.ndarray, levels: tuple[float, float], *, ok: bool) -> QImage:
    shape = (
        particle["caliper"]
        or particle["outline"]
        or shapely.Point(particle["x_px"], particle["y_px"]).buffer(8)
    )
    low, high = np.reshape(shape.bounds, (2, 2))
    step = (1.5 * (high - low).max() + 4) / _SIDE
    corner = (low + high - step * _SIDE) / 2
    x, y = np.round(corner[:, None] + step * (np.arange(_SIDE) + 0.5)).astype(int)
    crop = pixels[np.ix_(y.clip(0, pixels.shape[0] - 1), x.clip(0, pixels.shape[1] - 1))]
    within = np.outer((y >= 0) & (y < pixels.shape[0]), (x >= 0) & (x < pixels.shape[1]))
    grey = (np.nan_to_num(np.interp(crop, levels, (0, 255))) * within).astype(np.uint8)
    picture = QImage(grey.data, _SIDE, _SIDE, _SIDE, QImage.Format.Format_Grayscale8)
    picture = picture.convertToFormat(QImage.Format.Format_RGB32)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(COUNTED if ok else LEFT_OUT), 1))
        for line in shapely.get_parts(shape.boundary if shape.area else shape):
            painter.drawPolyline(
                QPolygonF([QPointF(*at) for at in (shapely.get_coordinates(line) - corner) / step])
            )
    return picture
