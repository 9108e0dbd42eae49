"""The `particlesize` command. Each subcommand is imported only when it is called."""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from napari_particlesize.cli.console import announce, complain, ending_with_the_reader
from napari_particlesize.cli.view import view
from napari_particlesize.core import notices
from napari_particlesize.core.errors import WrongCall, explain

_COMMANDS = {
    "info": "Say what a file holds, and its pixel size.",
    "analyze": "Size the particles in files or folders, and write a result folder.",
    "fibers": "Measure and classify fibres in a stack, or in an analyser's table.",
    "compare": "Compare samples, runs or manual measurements.",
    "figure": "Draw a sample's micrograph with its histogram, for a paper.",
    "train": "Teach the detector from corrected images, or train a method's own networks.",
    "weights": "Gather SAM's weights for a computer with no network.",
}

app = App(name="particlesize", result_action="return_value", suppress_keyboard_interrupt=False)
app.default(view)
for _name, _help in _COMMANDS.items():
    app.command(f"napari_particlesize.cli.{_name}:{_name}", name=_name, help=_help)


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 for success, 1 if an input failed and 2 for a wrong call."""
    for stream in (sys.stdout, sys.stderr):  # A pipe on Windows cannot encode every sign that we print.
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        with ending_with_the_reader(), notices.heard_by(announce):
            status = app(arguments, exit_on_error=False)
    except CycloptsError:
        status = 2
    except KeyboardInterrupt:
        complain("Cancelled.")
        status = 130
    except Exception as error:
        complain(explain(error))
        status = 2 if isinstance(error, WrongCall) else 1
    sys.exit(status)
