"""The default detector on raw frames: titania heaps in SEM against the masks of Rühle et al.

python benchmarks/lab.py [--data FOLDER] [--first N] [--last N]
"""

from pathlib import Path

import cyclopts
import imageio.v3 as imageio
import numpy as np
import pandas as pd
from scipy import ndimage

from napari_particlesize import api
from napari_particlesize.measure.scores import match_labels
from napari_particlesize.workflow.store import frame_labels

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
DATA_BAR = 712
"""The row at which the titania images end."""


def particles_of(mask_file: Path) -> np.ndarray:
    """Label the 4-connected parts of 5 px or more."""
    labels = ndimage.label(imageio.imread(mask_file) > 0)[0]
    return labels * (np.bincount(labels.ravel()) >= 5)[labels]


def titania(data: Path, which: slice) -> dict[str, float]:
    """Return the mean F1 against all masks, and the counted quantiles' errors against the measurable ones."""
    f1s, counted, measurable, sure = [], [], [], []
    for path in sorted((data / "lab/titania/images").iterdir())[which]:
        result = api.analyze(path)
        table = api.measure(result).set_index("id")
        every, chosen = (
            particles_of(data / f"lab/titania/{kind}/{path.stem}_{end}.tif")
            for kind, end in (("all", "m"), ("measurable", "cm"))
        )
        labels, every = frame_labels(result, 0)[:DATA_BAR], every[:DATA_BAR]
        hits = match_labels(labels, every)[0]
        f1s.append(2 * len(hits) / (len(table) + len(np.unique(every)) - 1))
        sure.append(table[["confidence"]].assign(hit=table.index.isin(hits)))
        counted.extend(table["ecd_px"][table["status"] == "ok"])
        areas = np.bincount(chosen.ravel())[1:]
        measurable.extend(np.sqrt(4 / np.pi * areas[areas > 0]))
    errors = np.quantile(counted, [0.1, 0.5, 0.9]) / np.quantile(measurable, [0.1, 0.5, 0.9]) - 1
    rows = pd.concat(sure)
    return {
        "f1": np.mean(f1s),
        **dict(zip(("d10", "d50", "d90"), errors, strict=True)),
        "counted": len(counted) / len(measurable),
        "right above 0.9": rows["hit"][rows["confidence"] > 0.9].mean(),
        "right under 0.6": rows["hit"][rows["confidence"] < 0.6].mean(),
    }


def main(*, data: Path = DATA, first: int = 0, last: int = 9) -> None:
    print(*(f"{name} {value:.3f}" for name, value in titania(data, slice(first, last + 1)).items()), sep="\n")


if __name__ == "__main__":
    cyclopts.run(main)
