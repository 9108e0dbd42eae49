"""How well the detector finds particles, on the product's final outlines, beside the threshold method.

python benchmarks/detector.py emps|catalysts|simulated|teach [--data FOLDER] [--edge-model none]
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cyclopts
import numpy as np
import shapely

from napari_particlesize.core.arrays import Floats, Image, Outlines
from napari_particlesize.core.micrograph import Micrograph
from napari_particlesize.core.particles import Particles
from napari_particlesize.core.raster import trace_labels
from napari_particlesize.core.recipe import Recipe
from napari_particlesize.measure import scores
from napari_particlesize.methods.teach import teach as teach_detector
from napari_particlesize.simulate.particles import Scene, simulate
from napari_particlesize.workflow.analysis import analyze, open_image
from napari_particlesize.workflow.store import frame_labels

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "training"))
import public_data  # noqa: E402

DATA = ROOT.parent / "shared" / "data"
app = cyclopts.App()


def final_outlines(image: Path | Image, *, shown: bool = False, **settings: object) -> Outlines:
    """Return whole outlines, or with `shown` the parts that the labels show."""
    recipe = Recipe.model_validate(settings)
    micrograph = open_image(image, recipe) if isinstance(image, Path) else Micrograph(image)
    result = analyze(micrograph, recipe)
    return trace_labels(frame_labels(result, 0))[1] if shown else result.particles.outlines


def box_circles(boxes: Floats) -> Floats:
    return np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).mean(1)]


@app.command
def emps(
    *,
    data: Path = DATA,
    split: str = "validation",
    edge_model: str = "auto",
    methods: tuple[str, ...] = ("auto", "threshold"),
) -> None:
    """Score the EMPS images of a split."""
    images = [(data / f"emps/images/{name}.png", labels) for name, _, labels in public_data.emps(data, split)]
    for method in methods:
        score = scores.emps_scores(
            (
                final_outlines(path, shown=True, method=method, edge_model=edge_model),
                trace_labels(labels)[1],
                labels.shape,
            )
            for path, labels in images
        )
        print(
            f"{method:10} {len(images)} images  F1 {score['f1']:.3f}  size error "
            f"{score['quantile_error']:.1%}  count error {score['count_error']:.1%}"
        )


@app.command
def catalysts(
    *,
    data: Path = DATA,
    split: str = "validation",
    edge_model: str = "auto",
    methods: tuple[str, ...] = ("supported", "auto", "threshold"),
) -> None:
    """Score the catalyst images of a split."""
    for method in methods:
        each = {
            name: scores.centre_f1(
                scores.circles(
                    final_outlines(data / "catalysts/images" / name, method=method, edge_model=edge_model)
                ),
                box_circles(boxes),
            )
            for name, _, boxes in public_data.catalysts(data, split)
        }
        print(
            f"{method:10} F1 {np.mean(list(each.values())):.3f} ", *(f"{k} {v:.2f} " for k, v in each.items())
        )


@app.command
def simulated(*, seed: int = 1000) -> None:
    """Score isolated particles of known size."""
    for kind, size in [(kind, size) for kind in ("disc", "sphere") for size in (6, 12, 25, 100)]:
        for mode in ("bright-field", "dark-field"):
            side = max(512, 8 * size)
            image, truth = simulate(
                Scene(shape=(side, side), count=60, kinds=(kind,), size=size, mode=mode), seed=seed
            )
            final, raw = final_outlines(image), final_outlines(image, edge_model="none")
            print(
                f"{kind:7}{size:4} px {mode:13} F1 {scores.outline_f1(final, truth.outlines):.3f}"
                f"  ECD bias {scores.size_bias(final, truth.outlines):+.1%}"
                f"  before refinement {scores.size_bias(raw, truth.outlines):+.1%}"
            )


def rods_among_debris() -> Iterator[tuple[Image, Outlines]]:
    for seed in range(2000, 2004):
        scene = Scene(
            kinds=("round-rod", "sphere", "triangle"), size=14, count=120, layout="touching", noise=0.2
        )
        image, truth = simulate(scene, seed=seed)
        yield image, truth.outlines[truth["kind"] == "round-rod"]


def faint_spheres() -> Iterator[tuple[Image, Outlines]]:
    for seed in range(2010, 2014):
        scene = Scene(kinds=("sphere",), size=11, count=120, noise=0.8, texture=0.5)
        image, truth = simulate(scene, seed=seed)
        yield image, truth.outlines


def soot(data: Path) -> Iterator[tuple[Image, Outlines]]:
    """Yield the images with the first analyst's primary particles, the one with the most first."""
    outlined = json.loads((data / "soot/outlines.json").read_text())
    for name in sorted(outlined, key=lambda name: -len(outlined[name].get("analyst_1", ())))[:8]:
        outlines = shapely.convex_hull([shapely.multipoints(ring) for ring in outlined[name]["analyst_1"]])
        yield public_data.grey(data / "soot/images" / name), outlines


def catalyst(data: Path, material: str) -> Iterator[tuple[Image, Outlines]]:
    """Yield a material's images, with the ellipses that training makes of the boxes."""
    for name, image, boxes in public_data.catalysts(data, "validation"):
        if name.startswith(material):
            yield image, trace_labels(public_data.catalyst_example(image, boxes).labels.astype(np.int32))[1]


def errors(found: Outlines, truth: Outlines, *, loosely: bool) -> tuple[int, int, int]:
    """Return the counts of hits, misses and false finds. Boxes are matched `loosely`, by their centres."""
    if loosely:
        hits = len(scores.match_centres(scores.circles(found), scores.circles(truth))[0])
    else:
        hits = len(scores.match_outlines(found, truth)[0])
    return hits, len(truth) - hits, len(found) - hits


@app.command
def teach(*names: str, data: Path = DATA) -> None:
    """Teach from a material's first image, and count the misses and false finds on its others."""
    materials = {
        "rods": rods_among_debris(),
        "faint": faint_spheres(),
        "soot": soot(data),
        "Cu": catalyst(data, "Cu"),
        "Pd_silica": catalyst(data, "Pd_silica"),
    }
    for name in names or materials:
        (image, outlines), *others = materials[name]
        supported = name in public_data.CATALYST_SPLITS["validation"]
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "taught.safetensors")
            teach_detector([(image, Particles.from_outlines(outlines))], out, supported=supported)
            for when, model in (("before", None), ("after", out)):
                settings = {"method": "supported" if supported else "auto", "detector": {"model": model}}
                hits, missed, false = np.sum(
                    [errors(final_outlines(i, **settings), truth, loosely=supported) for i, truth in others],
                    0,
                )
                print(
                    f"{name}, {when}: F1 {scores.f1(hits, hits + false, hits + missed):.2f},"
                    f" {missed} of {hits + missed} missed, {false} false"
                )


if __name__ == "__main__":
    app()
