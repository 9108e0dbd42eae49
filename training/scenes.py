"""Simulated training images: the package's scenes, and kinds of specimen that it lacks."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

import matplotlib
import numpy as np
import shapely
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont
from scipy import ndimage
from shapely import affinity

from napari_particlesize.core.arrays import Image, Labels
from napari_particlesize.core.raster import draw_labels
from napari_particlesize.methods.detector.candidates import depths
from napari_particlesize.methods.detector.levels import halved
from napari_particlesize.methods.teach.crops import Example
from napari_particlesize.simulate.frames.noise import Rng, between, texture
from napari_particlesize.simulate.particles import simulate
from napari_particlesize.simulate.scene import Kind, Scene

SIDE = 256
FONTS = sorted(
    font
    for font in Path(matplotlib.get_data_path(), "fonts/ttf").iterdir()
    if font.stem in ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif-Bold", "STIXGeneral", "STIXGeneralBol")
)


def field(rng: Rng, grain: float, *, slope: float = 0.0, side: int = SIDE) -> Image:
    return texture(rng, (side, side), grain, slope=slope)


def rendered(scene: Scene, rng: Rng) -> tuple[Image, Labels]:
    """Return an image, and labels at twice its resolution."""
    image, truth = simulate(scene, seed=int(rng.integers(2**31)))
    outlines = shapely.transform(truth["visible"], lambda points: 2 * points + 0.5)
    return image, draw_labels(outlines, truth.ids, (2 * scene.shape[0], 2 * scene.shape[1]))


def example(
    image: Image, fine: Labels, rng: Rng, *, heads: tuple[bool, bool], faint: bool = False, **planes: Image
) -> Example:
    """Print lettering on some images, and bring the labels to the image's resolution."""
    corners = np.stack([fine[y::2, x::2] for y in (0, 1) for x in (0, 1)])
    inside = (corners > 0).mean(0)
    # Half-covered pixels go either way, so that labels are neither too large nor too small.
    labels = np.where(inside + rng.uniform(-0.1, 0.1, inside.shape) > 0.5, corners.max(0), 0)
    if rng.random() < (0.1 if faint else 0.35):
        image, hidden = lettered(image, rng)
        labels[hidden], inside[hidden] = 0, 0
    return Example.of(image, labels, heads=heads, inside=inside, faint=faint, **planes)


def lettered(image: Image, rng: Rng) -> tuple[Image, np.ndarray]:
    """Return the image with a scale bar and a panel letter, and where a box behind them hides it."""
    ink, box = Picture.new("L", image.shape[::-1]), np.zeros(image.shape, bool)
    draw = ImageDraw.Draw(ink)
    font = ImageFont.truetype(FONTS[rng.integers(len(FONTS))], size := int(between(rng, 9, 36)))
    x, y = rng.uniform(0.02, 0.65) * ink.width, ink.height - size * rng.uniform(1.8, 3)
    draw.text(
        (x, y),
        f"{rng.choice([1, 2, 5, 10, 20, 50, 100, 200, 500, 0.5]):g} {rng.choice(['nm', 'µm'])}",
        255,
        font,
    )
    draw.rectangle(
        (x, y + 1.2 * size, x + size * rng.uniform(1.5, 5), y + size * rng.uniform(1.28, 1.7)), 255
    )
    if rng.random() < 0.25:
        left, top, right, bottom = ink.getbbox()
        box[max(0, top - 3) : bottom + 3, max(0, left - 3) : right + 3] = True
    words = ["(a)", "b", "(c)", "d)", "A", "B", "D", "e", "Pt/C", "Au-80", "SiO2", "HV 200 kV", "x 60,000"]
    draw.text(tuple(rng.uniform(2, 30, 2)), str(rng.choice(words)), 255, font)
    margin = np.ptp(image) * rng.uniform(0, 0.5)
    paper, pen = rng.permutation([image.min() - margin, image.max() + margin])
    cover = np.asarray(ink, np.float32) / 255
    return (np.where(box, paper, image) * (1 - cover) + pen * cover).astype(np.float32), box


def raft(rng: Rng) -> Example:
    return general(rng, packed=True)


def general(rng: Rng, *, packed: bool = False) -> Example:
    """Return one of the package's scenes, with every setting drawn at random; a few are blank.

    `packed` ones are close-packed monolayers, most with the narrow gaps that ligands keep.
    """

    def sometimes(share: float, low: float, high: float) -> float:
        return rng.uniform(low, high) if rng.random() < share else 0.0

    kinds = [*get_args(Kind), "sphere", "sphere", "disc", "round-rod"]
    chosen = tuple(rng.choice(kinds, 1 if rng.random() < 0.75 else 3))
    rods = any("rod" in kind for kind in chosen)
    size = between(rng, 5, 22) if rods else between(rng, 5, 64)
    odds = [0, 0.25, 0.75, 0] if packed else [0.3, 0.3, 0.15, 0.25]
    layout = rng.choice(["isolated", "touching", "packed", "overlapping"], p=odds)
    size = max(size, 9) if packed else size
    mode = rng.choice(["bright-field", "dark-field", "sem"], p=[0.5, 0.25, 0.25])
    aspect = between(rng, 1.6, 9)
    full = SIDE**2 / size**2 / (aspect if rods else 1)
    blank = rng.random() < 0.07 and not packed
    scene = Scene(
        shape=(SIDE, SIDE),
        count=0
        if blank
        else int(np.clip(full * between(rng, *((0.3, 1.5) if layout == "packed" else (0.03, 0.6))), 1, 260)),
        kinds=chosen,
        size=size,
        spread=between(rng, 1.02, 1.12)
        if layout == "packed" or rng.random() < 0.4
        else between(rng, 1.1, 1.4 if rods else 1.9),
        aspect=aspect,
        layout=layout,
        gap=sometimes(0.8, 0.3, 2 + 0.08 * size) if packed else sometimes(0.5, 0, 0.15 * size),
        cut_by_border=True,
        mode=mode,
        contrast=rng.uniform(0.15, 0.85),
        blur=between(rng, 0.5, np.clip(size / 8, 1, 2.5)),
        noise=between(rng, 0.02, np.clip(size / 35, 0.2, 0.8)),
        uneven=sometimes(0.5, 0, 0.8),
        fringes=sometimes(0.3 * (mode == "bright-field"), -0.1, 0.35),
        diffraction=sometimes(0.45 * (mode != "sem"), 0.05, 0.5),
        halo=sometimes(0.12, -0.4, 0.3) or (-rng.uniform(0.8, 2) if rng.random() < 0.04 else 0.0),
        rim=sometimes(0.85, 0.2, 1.2) if mode == "sem" else sometimes(0.1, 0.5, 2),
        shading=sometimes(0.7 * (mode == "sem"), 0, 0.6),
        texture=sometimes(0.4, 0.02, 0.2),
        lattice=sometimes(0.08, 0.05, 0.3),
    )
    if blank and rng.random() < 0.5:
        scene = replace(scene, texture=0, lattice=0)
    image, fine = rendered(scene, rng)
    if rng.random() < 0.3 and size > 14:
        image += (
            (fine[::2, ::2] > 0)
            * field(rng, between(rng, 0.5, size / 16))
            * scene.contrast
            * rng.uniform(0.03, 0.2)
        )
    simple = blank or (size < 30 and mode != "sem" and not rods)
    return example(image, fine, rng, heads=(True, simple))


def hollow(rng: Rng) -> Example:
    """Return shells, rings and stained vesicles, some with a yolk: each is one particle."""
    size = between(rng, 16, 70)
    scene = Scene(
        shape=(SIDE, SIDE),
        count=int(max(1, SIDE**2 / size**2 * between(rng, 0.1, 0.8))),
        kinds=(rng.choice(["disc", "disc", "disc", "cube", "irregular", "hexagon"]),),
        size=size,
        spread=between(rng, 1.02, 1.3),
        layout=rng.choice(["isolated", "touching", "overlapping"]),
        cut_by_border=True,
    )
    fine = rendered(scene, rng)[1]
    _, distance, deepest = depths(fine)
    radius = 1 - distance / deepest[fine]
    cavity, yolk = rng.uniform(0.3, 0.88), rng.uniform(0.15, 0.5) * (rng.random() < 0.35)
    outer, inner, core = (np.sqrt((r**2 - radius**2).clip(0)) for r in (1, cavity, yolk))
    solid = outer - inner if rng.random() < 0.6 else 0.5 * (1 - (radius < cavity) * rng.uniform(0.4, 1.4))
    solid = (solid + core * rng.uniform(1, 3)) * (
        1 + field(rng, size / 25, side=2 * SIDE) * rng.uniform(0, 0.3)
    )
    image = ndimage.gaussian_filter(
        (solid * (fine > 0)).reshape(SIDE, 2, SIDE, 2).mean((1, 3)), between(rng, 0.5, size / 16)
    )
    image += field(rng, rng.uniform(0, 1)) * between(rng, 0.015, 0.2)
    return example(image.astype(np.float32), fine, rng, heads=(True, False))


def bars(rng: Rng) -> Example:
    """Return flat rods, wires and squares, many of them level: without a label, a bar is a particle."""
    width = between(rng, 3.5, 26)
    length = min(width * between(rng, 1, 45), 200)
    level, placed = rng.choice([0, 0.3, 1]), []
    for _ in range(int(np.clip(SIDE**2 / length**2 * between(rng, 0.2, 2), 2, 60))):
        x, y, scale = *rng.uniform(0, 2 * SIDE, 2), between(rng, 0.8, 1.2)
        bar = shapely.box(x - length * scale, y - width * scale, x + length * scale, y + width * scale)
        bar = affinity.rotate(bar, 90 * rng.integers(2) if rng.random() < level else rng.uniform(0, 180))
        if not shapely.dwithin(placed, bar, width).any():
            placed.append(bar)
    fine = draw_labels(np.array(placed), np.arange(1, len(placed) + 1), (2 * SIDE, 2 * SIDE))
    image = ndimage.gaussian_filter(halved((fine > 0).astype(np.float32)), between(rng, 0.2, 1.5))
    return example(
        image + field(rng, rng.uniform(0, 0.6)) * between(rng, 0.005, 0.25), fine, rng, heads=(True, False)
    )


def support(rng: Rng, size: float) -> Image:
    """Return the thickness of a support for particles of `size`: grains, flakes or a porous mass."""
    y, x = np.indices((SIDE, SIDE), np.float32)
    thickness = np.zeros((SIDE, SIDE), np.float32)
    kind = rng.integers(3)
    if kind == 0:
        thickness = (
            field(rng, size * between(rng, 0.3, 1.5), slope=rng.uniform(1, 1.8)) + rng.uniform(0, 2.5)
        ).clip(0)
    else:
        x, y = (at + field(rng, 5, slope=1.5) * rng.uniform(0.5, 7) for at in (x, y))
        grain = size * between(rng, 2.2, 9)
        for _ in range(int(np.clip(between(rng, 0.4, 2.5) * (SIDE / grain) ** 2 / 2, 2, 60))):
            cx, cy, angle = *rng.uniform(0, SIDE, 2), rng.uniform(0, np.pi)
            cos, sin, long = np.float32(
                [np.cos(angle), np.sin(angle), between(rng, 1, 3 if kind == 2 else 1.4)]
            )
            radius = np.float32(grain * between(rng, 0.7, 1.5))
            u = np.abs((x - np.float32(cx)) * cos + (y - np.float32(cy)) * sin) / (radius * long)
            v = np.abs((y - np.float32(cy)) * cos - (x - np.float32(cx)) * sin) / radius * long
            body = (
                np.sqrt((1 - u * u - v * v).clip(0))
                if kind == 1
                else ((1 - np.maximum(u, v)) * rng.uniform(2, 12)).clip(0, 1)
            )
            thickness += body * np.float32(rng.uniform(0.4, 1))
    return thickness / max(thickness.max(), 1e-6)


def plates(rng: Rng) -> Image:
    """Return the thickness of a few large, sharp grains that could pass for particles themselves."""
    y, x = np.indices((SIDE, SIDE), np.float32)
    thickness = np.zeros((SIDE, SIDE), np.float32)
    for cy, cx in rng.uniform(0.2, 0.8, (rng.integers(1, 4), 2)) * SIDE:
        radius = rng.uniform(45, 115)
        depth = radius - np.hypot(x - cx, y - cy) + field(rng, 15) * rng.choice([0, 5])
        thickness += (depth / rng.choice([1, 1, radius])).clip(0, 1) ** 0.5
    return thickness * (1 + field(rng, between(rng, 5, 25)) * rng.uniform(0, 0.25)).clip(0) / thickness.max()


def decorated(rng: Rng) -> Example:
    return catalyst(rng, plain=True)


def catalyst(rng: Rng, *, plain: bool = False) -> Example:
    """Return small particles on a support, in bright or dark field; a `plain` one is of `plates`."""
    size = between(rng, 5, 20)
    scene = Scene(
        shape=(SIDE, SIDE),
        count=int(np.clip(SIDE**2 / size**2 * between(rng, 0.015, 0.22), 2, 160)),
        kinds=(("sphere",), ("sphere",), ("sphere", "disc", "irregular", "twinned", "hexagon"))[
            rng.integers(3)
        ],
        size=size,
        spread=rng.uniform(1.1, 1.8),
        layout=rng.choice(["isolated", "touching", "overlapping"], p=[0.75, 0.15, 0.1]),
        cut_by_border=True,
        mode="dark-field",
        contrast=1,
        blur=between(rng, 0.5, max(1.5, size / 6)),
        noise=0,
        diffraction=rng.uniform(0, 0.4),
    )
    signal, fine = rendered(scene, rng)
    signal -= signal.min()
    thickness = plates(rng) if plain else support(rng, size)
    # Particles sit on the support only.
    ids = np.arange(1, fine.max() + 1)
    loose = ids[np.nan_to_num(ndimage.mean(thickness, fine[::2, ::2], ids)) < 0.03]
    gone = np.isin(fine, loose)
    fine[gone] = 0
    if gone.any():
        nearest = ndimage.distance_transform_edt(~gone[::2, ::2]) < ndimage.distance_transform_edt(
            fine[::2, ::2] == 0
        )
        signal[nearest] = 0
    on_support = np.sqrt(thickness)
    image = signal + ndimage.gaussian_filter(thickness, scene.blur) * between(rng, 0.8, 6 if plain else 22)
    image += (
        on_support
        * field(rng, size * between(rng, 0.05, 0.35), slope=rng.uniform(0, 1))
        * between(rng, 0.02, 0.2)
    )
    y, x = np.indices((SIDE, SIDE), np.float32)
    for where in (on_support, signal.clip(0, 1)):
        if rng.random() < 0.25:
            angle = rng.uniform(0, np.pi)
            phase = (x * np.cos(angle) + y * np.sin(angle)) * 2 * np.pi / rng.uniform(2.5, max(3, size / 3))
            image += where * np.sin(phase + field(rng, 12) * rng.uniform(0, 8)) * rng.uniform(0.1, 0.6)
    image += (
        field(rng, rng.uniform(0, 0.7))
        * between(rng, 0.02, np.clip(size / 25, 0.2, 0.7))
        * (0.5 + on_support)
    )
    if rng.random() < 0.35:
        image = np.exp(-image / image.max() * rng.uniform(0.3, 2))
    elif rng.random() < 0.3:
        image = image.clip(None, np.quantile(image, 0.995))
    # To the first head, a support of distinct grains may as well be the particles, unless many sit on it.
    return example(
        image.astype(np.float32),
        fine,
        rng,
        heads=(not plain and len(ids) - len(loose) > 12, True),
        faint=True,
    )
