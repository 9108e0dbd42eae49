"""What we need of the window and the process that the docks live in."""

import sys
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QMainWindow, QOpenGLWidget, QWidget


def main_window(viewer: Any) -> QMainWindow:
    return viewer.window.main_menu.parentWidget()


def canvas_widget(viewer: Any) -> QWidget:
    return main_window(viewer).centralWidget().findChild(QOpenGLWidget)


def guard_against_triton() -> None:
    """Make importing triton fail cleanly, in a process in which it would crash.

    torch imports triton if it is installed. Its LLVM clashes with the one that Mesa's OpenGL drivers load on
    Linux. With any other driver, or once triton is loaded, nothing is changed.
    """
    maps = Path("/proc/self/maps")
    if maps.exists() and b"/libLLVM" in maps.read_bytes():
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
