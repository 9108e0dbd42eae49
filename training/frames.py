"""Camera frames with every setting drawn at random."""

from dataclasses import replace
from functools import partial

import numpy as np
import scenes
from scipy import ndimage
from skimage import measure

from napari_particlesize.methods.teach.crops import Example
from napari_particlesize.simulate.frames import Exposure, Frame, Population, expose
from napari_particlesize.simulate.frames.noise import Rng, between
from napari_particlesize.simulate.frames.obstructions import shown_share

SIDE = 320
SOLIDS = {
    "sem": {"grain": 9, "faceted": 2, "sphere": 3, "shard": 3, "rod": 1.2, "cube": 1, "plate": 0.4},
    "tem": {"sphere": 5, "faceted": 5, "rod": 5, "grain": 1.5, "tetrahedron": 1, "cube": 1, "plate": 1,
            "disc": 1},
    "stain": {"sphere": 2, "faceted": 2, "grain": 1, "rod": 0.5},
}  # fmt: skip
"""The odds of each solid."""


def pick(rng: Rng, odds: dict):
    return list(odds)[rng.choice(len(odds), p=np.divide(list(odds.values()), sum(odds.values())))]


def random_frame(rng: Rng, side: int = SIDE) -> Frame:
    """Draw a frame. One larger than `SIDE` is at a high magnification, where dirt shows more."""

    def sometimes(share: float, low: float, high: float) -> float:
        return between(rng, low, high) if rng.random() < share else 0.0

    mode = pick(rng, {"tem": 0.55, "sem": 0.33, "stem": 0.09, "stain": 0.03})
    sem = mode == "sem"
    solid = pick(rng, SOLIDS.get(mode, SOLIDS["tem"]))
    aspect = between(rng, 2, 7) if solid == "rod" else 1
    size = between(rng, 7, 24) if solid == "rod" else between(rng, 15 if sem else 9, 52)
    close = side > SIDE
    size *= 1 + 1.3 * close
    layout = pick(rng, {"apart": 0.1, "touching": 0.1, "heaped": 0.8} if sem else LAYOUTS)
    wide = solid == "shard" or rng.random() < (0.7 if sem else 0.2)
    spread = between(rng, 1.03, 1.2) if not wide or solid == "rod" else between(rng, 1.25, 2)
    filled = between(rng, *{"apart": (0.015, 0.25), "touching": (0.05, 0.9), "heaped": (0.1, 1.1)}[layout])
    count = filled * side**2 / (size**2 * aspect * np.exp(2 * np.log(spread) ** 2))
    populations = [
        Population(solid=solid, size=size, spread=spread, aspect=aspect, count=int(np.clip(count, 2, 150)))
    ]
    smallest = size / spread**1.5
    if rng.random() < 0.17 + 0.2 * close and size > 20:
        # A second fraction of much smaller particles.
        smallest = max(6, size / between(rng, 2.5, 8))
        small = "sphere" if solid == "sphere" else pick(rng, {solid: 1, "faceted": 1})
        populations = [
            replace(populations[0], count=min(populations[0].count, int(between(rng, 2, 25)))),
            Population(solid=small, size=smallest, count=int(between(rng, 2, 50)), aspect=aspect),
        ]
    elif rng.random() < 0.2 and solid not in ("sphere", "faceted"):
        populations.append(Population(solid="faceted", size=size * aspect**0.4, count=int(count / 8) + 1))
    density = between(rng, 0.15, 1.5) if mode != "tem" else between(rng, 0.2, 4)
    # The smallest particles must stay visible.
    faintest = 1 if sem else np.expm1(-density * min(1, smallest / size)) / np.expm1(-density)
    noisiest = 0.09 if sem else min(0.9, faintest * smallest / 16) * (0.4 if layout == "heaped" else 1)
    film = "plain" if sem else pick(rng, {"plain": 0.84, "holey": 0.08, "lacey": 0.08})
    if rng.random() < {"plain": 0.05, "holey": 0, "lacey": 0.3}[film]:
        populations = [replace(populations[0], count=0)]
    crystal = not sem and mode != "stain" and rng.random() < (0.4 if solid in ("sphere", "disc") else 0.85)
    fringe = np.clip(smallest / 3.5, 1.5, 7)
    return Frame(
        shape=(side, side),
        mode=mode,
        populations=tuple(populations),
        clustering=0 if layout == "apart" else 1 - between(rng, 0.02, 0.4),
        overlap={
            "apart": 0,
            "touching": rng.choice([0.04, -between(rng, 0.02, 0.15)]),
            "heaped": rng.uniform(0.3, 0.9) if solid != "rod" else rng.uniform(0.6, 2.5),
        }[layout],
        cover=between(rng, 0.5, 2.2) if sem else between(rng, 0.3, 1.5),
        density=density,
        diffraction=crystal * rng.uniform(0.1, 0.8) * (0.4 if mode == "stem" else 1),
        lattice=sometimes(0.1 * crystal * (size > 20), 0.1, 0.5),
        defocus=sometimes(0.7, 1, fringe) * rng.choice([1, -1], p=[0.6, 0.4]),
        phase=between(rng, 0.2, 2.5) / max(1, density) ** 0.5,
        blur=between(rng, 0.4, np.clip(smallest / 6, 1, 1.5 if layout == "heaped" else 2.6)),
        noise=between(rng, min(0.01, noisiest / 3), noisiest),
        film=film,
        film_density=between(rng, 0.1, 1.3),
        grain=between(rng, 0.003, 0.08) * faintest,
        marks=sometimes(0.5, 0.03, 0.25) * faintest**0.5,
        residue=sometimes(0.25 + 0.4 * close, 0.06, 0.25 if sem else 0.45) * faintest,
        uneven=sometimes(0.6, 0.03, 0.5),
        rim=sometimes(0.85, 0.15, 1.3),
        shadow=rng.uniform(0.1, 1),
        charging=sometimes(0.35, 0.2, 1),
        roughness=between(rng, 0.005, 0.2 if solid == "shard" else 0.07),
        obstruction=pick(rng, OBSTRUCTIONS if mode == "tem" else OBSTRUCTIONS | {"bar": 0, "aperture": 0}),
    )


LAYOUTS = {"apart": 0.3, "touching": 0.2, "heaped": 0.5}
OBSTRUCTIONS = {None: 0.78, "border": 0.055, "bar": 0.055, "aperture": 0.04, "masked": 0.035, "inset": 0.035}


def defocused(rng: Rng) -> Frame:
    """Mostly separate particles inside strong fringes."""
    size, solid = (
        between(rng, 14, 50),
        pick(rng, {"sphere": 6, "faceted": 2, "rod": 1, "cube": 0.5, "disc": 0.5}),
    )
    count = int(np.clip(SIDE**2 / size**2 * between(rng, 0.05, 0.2), 4, 50))
    return Frame(
        shape=(SIDE, SIDE),
        populations=(Population(solid=solid, size=size / (1 + (solid == "rod")), count=count),),
        clustering=rng.choice([0, 0, 0.5]),
        overlap=-0.2,
        density=(density := between(rng, 0.3, 3)),
        diffraction=rng.choice([0, 0.3]),
        defocus=size * between(rng, 0.06, 0.3) * rng.choice([-1, 1], p=[0.7, 0.3]),
        phase=between(rng, 0.5, 7) / density,
        blur=between(rng, 0.4, 1.2),
        noise=between(rng, 0.02, 0.2),
        grain=between(rng, 0.002, 0.03),
    )


def ordered(rng: Rng) -> Frame:
    """Crystals that lie face to face."""
    solid = pick(rng, {"tetrahedron": 4, "rod": 2.5, "cube": 2, "plate": 1.5})
    size = between(rng, 10, 24) if solid == "rod" else between(rng, 22, 60)
    count = int(min(150, SIDE**2 / size**2 * between(rng, 0.3, 1.6)))
    return replace(
        random_frame(rng),
        mode=pick(rng, {"tem": 8, "stem": 1, "sem": 1}),
        populations=(Population(solid=solid, size=size, spread=between(rng, 1.02, 1.08), count=count),),
        clustering=0.95,
        alignment=rng.uniform(0.7, 1),
        overlap=rng.choice([rng.uniform(0.02, 0.15), -between(rng, 0.01, 0.1)]),
        cover=0.3,
        noise=between(rng, 0.01, 0.08),
        blur=between(rng, 0.5, 1.5),
        film="plain",
        obstruction=None,
    )


def wide(rng: Rng) -> Frame:
    """Separate particles of very different sizes, the smallest of which are faint."""
    size, solid, small = (
        between(rng, 25, 90),
        rng.choice(["sphere", "sphere", "faceted"]),
        between(rng, 6, 16),
    )
    populations = (
        Population(solid=solid, size=size, count=int(between(rng, 2, 7))),
        Population(solid=solid, size=small, count=int(between(rng, 3, 25)), spread=1.15),
    )
    if rng.random() < 0.5:
        size, small = between(rng, 15, 26), 6
        populations = (Population(solid=solid, size=size, spread=between(rng, 1.5, 2), count=30),)
    faintest = np.expm1(-(density := between(rng, 0.3, 3)) * small / size) / np.expm1(-density)
    return Frame(
        shape=(SIDE, SIDE),
        mode=pick(rng, {"tem": 4, "stem": 1}),
        populations=populations,
        density=density,
        diffraction=0.4 * (solid == "faceted"),
        blur=between(rng, 0.6, 2),
        noise=faintest * between(rng, 0.05, 0.35),
        grain=faintest * between(rng, 0.005, 0.05),
        residue=faintest * rng.choice([0, 0, 0.35]),
    )


def perforated(rng: Rng) -> Frame:
    """A film with holes. Lacey film is often bare."""
    frame, film = random_frame(rng), pick(rng, {"lacey": 7, "holey": 3})
    count = int(between(rng, 4, 30)) * (film == "holey" or rng.random() < 0.15)
    first = Population(size=between(rng, 9, 22), count=count)
    return replace(frame, mode="tem", film=film, populations=(first,), clustering=0, obstruction=None)


KINDS = {
    "any": random_frame,
    "close": partial(random_frame, side=480),
    "defocused": defocused,
    "ordered": ordered,
    "wide": wide,
    "perforated": perforated,
}


def exposures(numbers: range, kind: str = "any") -> list[tuple[Frame, Exposure]]:
    """Return the frames with these numbers, which are the same on every call."""
    frames = {n: KINDS[kind](np.random.default_rng([5, n])) for n in numbers}
    return [(frame, expose(frame, seed=n)) for n, frame in frames.items()]


def example(frame: Frame, exposure: Exposure, rng: Rng) -> Example:
    """Return what the first network should learn from a frame: each piece that shows is a candidate."""
    # A round hole is the very picture of a flat disc of the other polarity, so it teaches nothing.
    holes = ndimage.binary_dilation(exposure.holes, iterations=2) & (frame.film == "holey")
    first = frame.populations[0]
    return scenes.example(
        exposure.image,
        measure.label(exposure.labels),
        rng,
        heads=(True, first.size < 30 and frame.mode != "sem" and first.solid != "rod"),
        faint=frame.noise > 0.15 or len(frame.populations) > 1,
        trust=~holes,
        obstructed=1 - shown_share(exposure.field, frame.shape),
    )
