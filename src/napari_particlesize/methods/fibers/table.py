"""A fibre analyser's table as a result."""

from pathlib import Path

import shapely

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.core.errors import explained
from napari_particlesize.core.files import checksum
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.result import Result
from napari_particlesize.io.tables import TableOptions
from napari_particlesize.io.tables.analyser import read_analyser_table
from napari_particlesize.methods.fibers import FiberTable
from napari_particlesize.methods.fibers.classes import CLASS, NO_CLASS


@explained()
def import_table(path: Path | str, options: TableOptions | None = None) -> Result:
    """Read a fibre analyser's table as particles without outlines, with lengths in µm.

    Parameters
    ----------
    path : path
        CSV, text or xlsx, with the headings Length and Width. A cropped object gets the status `border`.
    options : TableOptions, optional
        The unit, decimal mark or sheet, where the file leaves them in doubt.

    Examples
    --------
    >>> api.measure(api.import_table("export.csv"))
    """
    path = Path(path)
    table = read_analyser_table(path, options or TableOptions())
    labels = table.pop("label")
    # A pixel of 1 µm lets the stored lengths be the table's own.
    names = {"length_um": "centre_length_px", "width_um": "centre_width_px", "cropped": "border"}
    table = table.rename(columns=names).assign(**NO_CLASS)
    table[CLASS], table["class_source"] = labels, labels.mask(labels != "", "label")
    if "shape_factor" in table:
        table["curl"] = 1 / table["shape_factor"].where(table["shape_factor"] > 0) - 1
    columns = {name: column.to_numpy() for name, column in table.items()}
    return Result(
        name=path.name,
        shape=(1, 1),
        particles=Particles.from_outlines([shapely.Polygon()] * len(table), **columns),
        next_id=len(table) + 1,
        calibration=Calibration(1000, 1000, "typed", "the table's own units"),
        source=path.resolve(),
        checksum=checksum(path),
        method=FiberTable.name,
    )
