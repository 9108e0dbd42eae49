"""Pictures for a list of any length, made in a worker as their rows come into view."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from qtpy.QtCore import QObject, Qt, QTimer
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QAbstractItemView

from napari_particlesize.widgets.parts.background import THUMBNAILS, Jobs

_MOST_KEPT = 2000


class Pictures(QObject):
    """`maker` is given the keys that are wanted, and returns the work that makes the first and any others."""

    def __init__(
        self,
        view: QAbstractItemView,
        side: int,
        maker: Callable[[Sequence[Any]], Callable[[], Mapping[Any, QImage]]],
    ) -> None:
        super().__init__(view)
        self.jobs, self._maker = Jobs(self), maker
        self._made: dict[Hashable, QIcon] = {}
        self._wanted: dict[Hashable, None] = {}
        blank = QPixmap(side, side)
        blank.fill(Qt.GlobalColor.darkGray)
        self._blank = QIcon(blank)
        self._soon = QTimer(self, singleShot=True, timeout=self._make)

    def get(self, key: Hashable) -> QIcon:
        """Return the picture, or a blank one until it has been made."""
        if key not in self._made:
            self._wanted[key] = None
            self._soon.start()
        return self._made.get(key, self._blank)

    def _make(self) -> None:
        if self.jobs.busy or not self._wanted:
            return
        keys, self._wanted = list(self._wanted), {}
        work = self._maker(keys)

        def take(made: Mapping[Any, QImage]) -> None:
            self._made = self._made if len(self._made) < _MOST_KEPT else {}
            self._made[keys[0]] = self._blank  # One that cannot be made is not tried again.
            for key, picture in made.items():
                self._made[key] = icon = QIcon(pixmap := QPixmap.fromImage(picture))
                icon.addPixmap(pixmap, QIcon.Mode.Selected)  # Qt would tint it.
            self._wanted = {}
            self.parent().viewport().update()  # The rows that still show ask again.

        self.jobs.run("pictures", lambda _: work(), take, queue=THUMBNAILS, failed=lambda _: take({}))
