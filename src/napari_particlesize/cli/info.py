"""`particlesize info`: what a file holds, and its pixel size."""

import json as jsonlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from napari_particlesize.cli.console import complain
from napari_particlesize.core.errors import explain


def info(file: Path, *, json: bool = False) -> int:
    """Show what a file holds, its pixel size and where that came from.

    Parameters
    ----------
    file
        An image from a microscope.
    json
        Print one JSON object, also for a file that cannot be sized.
    """
    facts: dict[str, Any] = {
        "file": str(file),
        "kind": None,
        "pixel_size_nm": None,
        "calibration_source": None,
    }
    try:
        facts |= _describe(file)
    except Exception as error:
        facts |= {"kind": getattr(error, "kind", "unreadable"), "error": explain(error)}
        complain(facts["error"])
    if json:
        print(jsonlib.dumps(facts, indent=2))
    elif "error" not in facts:
        print("\n".join(_lines(facts)))
    return int("error" in facts)


def _describe(file: Path) -> dict[str, Any]:
    # Imported here so that `--help` does not wait for them.
    from napari_particlesize.io.printed import read_printed
    from napari_particlesize.io.read import CHANNEL_RULE, choose_channel, read
    from napari_particlesize.io.scale import resolve

    micrographs = read(file)
    micrograph = choose_channel(micrographs)
    micrograph = resolve(read_printed(micrograph))
    calibration, several = micrograph.calibration, len(micrographs) > 1
    return {
        "kind": "stack" if micrograph.is_stack else "image",
        "pixel_size_nm": calibration and [calibration.y_nm, calibration.x_nm],
        "calibration_source": calibration and calibration.source,
        "calibration": calibration and str(calibration),
        "height": micrograph.shape[0],
        "width": micrograph.shape[1],
        "frames": micrograph.frames,
        "dtype": str(micrograph.data.dtype),
        "rgb": micrograph.rgb,
        "channel": micrograph.channel or None,
        "channels": [each.channel for each in micrographs] if several else [],
        "data_bar_first_row": micrograph.imaged_rows,
        "scale_bar": micrograph.scale_bar and asdict(micrograph.scale_bar),
        "acquisition": dict(micrograph.acquisition),
        "notes": [*micrograph.notes, *([CHANNEL_RULE] if several else [])],
    }


def _lines(facts: dict[str, Any]) -> list[str]:
    colour = " colour" if facts["rgb"] else ""
    frames = f", {facts['frames']} frames" if facts["kind"] == "stack" else ""
    rows = {
        "File": facts["file"],
        "Picture": f"{facts['width']} × {facts['height']} px, {facts['dtype']}{colour}{frames}",
        "Pixel size": facts["calibration"] or "none found: sizes are in pixels unless you give --pixel-size",
        "Channel": facts["channels"] and f"{facts['channel']} (of {', '.join(facts['channels'])})",
        "Data bar": facts["data_bar_first_row"] and f"from row {facts['data_bar_first_row']}",
        **facts["acquisition"],
    }
    return [f"{name:<14}{value}" for name, value in rows.items() if value] + facts["notes"]
