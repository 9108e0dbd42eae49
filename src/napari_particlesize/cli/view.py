"""`particlesize` with no subcommand: the window."""

import os
import sys
from pathlib import Path

from napari_particlesize.cli.console import complain


def view(*paths: Path) -> int:
    """Size particles in electron micrographs. With no command, open napari with the docks.

    Parameters
    ----------
    paths
        Images or result folders to open; a simulated sample if there are none.
    """
    if missing := [str(path) for path in paths if not path.exists()]:
        complain(f"There is no file, folder or command named {', '.join(missing)}: see particlesize --help.")
        return 2
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        complain("There is no display for the window: use particlesize analyze INPUT --out DIR.")
        return 1
    from napari_particlesize.widgets.launch import launch

    launch(paths)
    return 0
