"""Two runs on the same images, particle by particle."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from napari_particlesize.core.arrays import Floats
from napari_particlesize.workflow.compare.sources import Source, Table


def same_images(sources: Sequence[Source], column: str) -> tuple[Table, list[str]]:
    """Hold each source's images against those of the first that have the same content, and sum it up."""
    by_content = {(i.result.checksum, i.result.channel): i for i in sources[0].images if i.result.checksum}
    by_name = {(i.result.checksum, i.result.name): i for i in sources[0].images if i.result.checksum}
    rows, records, notes = [], [], []
    for source in sources[1:]:
        shifts, unmatched = [], 0
        for image in source.images:
            result = image.result
            first = by_name.get((result.checksum, result.name)) or by_content.get(
                (result.checksum, result.channel)
            )
            if first is None:
                continue
            before, after = (each.table[each.table["status"] == "ok"] for each in (first, image))
            shifts.append(changes := _changes(before, after, column))
            lost, gained = len(before) - len(changes), len(after) - len(changes)
            unmatched += lost + gained
            median, largest = (
                (np.median(changes), np.abs(changes).max()) if len(changes) else (np.nan, np.nan)
            )
            name = result.name if len(sources) == 2 else f"{source.name}: {result.name}"
            sizes = [f"{median:+.2f}%", f"{largest:.2f}%"] if len(changes) else ["", ""]
            rows.append([name, str(len(changes)), str(lost), str(gained), *sizes])
            records.append(
                {
                    "run": source.name,
                    "image": result.name,
                    "matched": len(changes),
                    "lost": lost,
                    "gained": gained,
                }
                | {"median_change_percent": float(median), "largest_change_percent": float(largest)}
            )
        if shifts:
            changes = np.concatenate(shifts)
            pair = f"On the images that they share ({len(shifts)}), {source.name} and {sources[0].name}"
            if not unmatched and not np.any(np.abs(changes) > 1e-6):
                notes.append(f"{pair} give the same particles and sizes.")
            else:
                moved = (
                    f", and the others' sizes moved by a median of {np.median(changes):+.2f}%"
                    if len(changes)
                    else ""
                )
                notes.append(f"{pair} differ: {unmatched:,} particles are counted in only one{moved}.")
    header = ["Image", "In both", "Lost", "Gained", "Median size change", "Largest change"]
    return Table("same_images", f"The same images, against {sources[0].name}", header, rows, records), notes


def _changes(before: pd.DataFrame, after: pd.DataFrame, column: str) -> Floats:
    """Return the percent change of particles that are each other's nearest, within half a diameter."""
    if not len(before) or not len(after):
        return np.empty(0)
    # Frames lie far apart on a third axis. The diameter tells a core from the shell around it.
    ours, theirs = (
        t[["x_px", "y_px", "frame", "ecd_px"]].to_numpy(float) * (1, 1, 1e9, 0.5) for t in (before, after)
    )
    distances, nearest = KDTree(theirs).query(ours)
    mutual = KDTree(ours).query(theirs)[1][nearest] == np.arange(len(ours))
    paired = mutual & (distances < ours[:, 3])
    old, new = before[column].to_numpy(float)[paired], after[column].to_numpy(float)[nearest[paired]]
    return 100 * np.divide(new - old, old, out=np.zeros_like(old), where=np.isfinite(new - old) & (old != 0))
