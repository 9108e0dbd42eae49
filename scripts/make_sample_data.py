"""Write the simulated samples into sample_data/, each with a table of its true sizes."""

from pathlib import Path

import tifffile

from napari_particlesize.measure.descriptors import describe
from napari_particlesize.simulate.samples import SAMPLES

FOLDER = Path(__file__).resolve().parents[1] / "sample_data"

for name in ("spheres", "rods-and-cubes", "touching-dark-field"):
    micrograph, truth = SAMPLES[name]()
    resolution = (1 / micrograph.calibration.x_nm, 1 / micrograph.calibration.y_nm)
    options = {"imagej": True, "resolution": resolution, "metadata": {"unit": "nm"}, "compression": "zlib"}
    tifffile.imwrite(FOLDER / f"{name}.tif", micrograph.data, **options)
    sizes = describe(truth, micrograph.calibration)[["ecd_nm", "length_nm", "width_nm"]]
    table = truth.table[["kind", "border", "x_px", "y_px"]].join(sizes)
    table.to_csv(FOLDER / f"{name}.truth.csv", float_format="%.3f", lineterminator="\n")
