"""The sizes of particles that have a centre line."""

import pandas as pd

from napari_particlesize.core.calibration import Calibration

_STORED = ("centre_length", "centre_width", "contour_length", "projected_length", "contour_width")


def along_centre_lines(table: pd.DataFrame, calibration: Calibration | None) -> pd.DataFrame:
    """Take length and width from the centre line, as a box around a bent thread has neither, and add µm."""
    if "centre_length_px" not in table:
        return table
    unit, scale = ("nm", calibration.nm) if calibration else ("px", 1.0)
    length, width = table["centre_length_px"], table["centre_width_px"]
    sizes = {f"length_{unit}": length * scale, f"width_{unit}": width * scale, "aspect_ratio": length / width}
    table = table.assign(**sizes)
    if calibration is None:
        return table.drop(columns=["centre_length_px", "centre_width_px"])
    names = {f"{name}_px": f"{name.removeprefix('centre_')}_um" for name in _STORED if f"{name}_px" in table}
    return table.assign(**table[list(names)] * scale / 1000).rename(columns=names)
