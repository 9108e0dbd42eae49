"""Train the network of the `agglomerate` method, on synthetic images alone.

    python training/train_primaries.py WORK_FOLDER

Writes models/weights/agglomerate_primaries.safetensors. WORK_FOLDER keeps the scenes and a checkpoint,
from which a second run goes on. The shipped file took its first 2,200 steps on soot scenes without lumps
and rods, so a fresh run gives a like network and not the same bytes.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from scipy import ndimage
from torch.nn import functional

from napari_particlesize.methods.agglomerates.primary_network import (
    MAPS,
    RADII,
    SHIPPED,
    STRIDE,
    PrimaryNetwork,
)
from napari_particlesize.models.device import has_bfloat16
from napari_particlesize.simulate.agglomerates.packing import join_spheres, mixed_radii
from napari_particlesize.simulate.agglomerates.projection import random_waves, thickness

SCENE, CROP, BATCH = 88, 72, 16
FINE = 2  # Scenes are drawn this much finer than the network sees them.
CLEAN, SOOTY = 7000, 3000  # Scenes of spheres in point contact, and of soot.
MOST = 96  # Primaries in a scene.


def log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def small_agglomerates(rng):
    """Scatter agglomerates of up to twelve spheres in point contact, clear of each other."""
    placed = np.empty((0, 4))
    radius = rng.uniform(6.5, 12.5)
    for count in [rng.integers(4, 13), rng.integers(2, 8), *rng.integers(1, 5, 2)]:
        spheres = join_spheres(mixed_radii((1, count), rng) * radius / 32, rng)[0]
        spheres[:, :2] -= spheres[:, :2].mean(axis=0)
        for _ in range(12):
            moved = spheres + np.r_[rng.uniform(14, SCENE - 14, 2), 0, 0]
            gaps = np.linalg.norm(moved[:, None, :2] - placed[:, :2], axis=-1)
            if (gaps > moved[:, 3:] + placed[:, 3] + 1).all():
                placed = np.r_[placed, moved]
                break
    return placed


def aggregate(rng, sintering):
    """Return a branched aggregate of dozens of spheres."""
    spread = rng.uniform(0.08, 0.33) * rng.normal(size=(1, rng.integers(10, 40))).clip(-2.2, 2)
    radii = rng.uniform(6.5, 12) * np.exp(spread)
    spheres = join_spheres(radii, rng, sintering=sintering, chaining=rng.uniform(0.25, 0.85))[0]
    # An aggregate settles on the film with its short axis roughly along the beam.
    centres = spheres[:, :3] - spheres[:, :3].mean(axis=0)
    if rng.random() < 0.7:
        turn = np.linalg.qr(rng.normal(size=(2, 2)))[0]
        centres = centres @ np.linalg.svd(centres, full_matrices=False)[2].T
        centres[:, :2] = centres[:, :2] @ turn
    centres[:, :2] += SCENE / 2 - 0.6 * centres[rng.integers(len(centres)), :2]
    return np.c_[centres, spheres[:, 3]]


def necks(spheres, rng):
    """Return unlabelled spheres that fill some of the necks between touching ones."""
    gaps = np.linalg.norm(spheres[:, None, :3] - spheres[:, :3], axis=-1)
    first, second = np.nonzero(np.triu(gaps < spheres[:, 3:] + spheres[:, 3], 1))
    a, b = spheres[first], spheres[second]
    centres = (a[:, :3] * b[:, 3:] + b[:, :3] * a[:, 3:]) / (a[:, 3:] + b[:, 3:])
    radii = np.minimum(a[:, 3], b[:, 3]) * rng.uniform(0.6, 0.92, len(a))
    return np.c_[centres, radii][rng.random(len(a)) < rng.random()]


def lumps(spheres, rng):
    """Return unlabelled smaller spheres that bulge from the primaries, as grown-over nuclei do."""
    hosts = np.repeat(spheres, rng.poisson(rng.uniform(0, 2.5), len(spheres)), axis=0)
    size, way = rng.uniform(0.4, 0.72, (len(hosts), 1)), rng.normal(size=(len(hosts), 3))
    way *= (rng.uniform(1.0, 1.22, size.shape) - size) / np.linalg.norm(way, axis=1, keepdims=True)
    return np.c_[hosts[:, :3] + way * hosts[:, 3:], size * hosts[:, 3:]]


def stretched(spheres, rng):
    """Return spheres that draw the primaries, some as rods of the same projected area, and their waves."""
    way = rng.normal(size=(len(spheres), 3)) * [1, 1, 1.4]
    way *= (rng.uniform(0.4, 1.1, len(way)) / np.linalg.norm(way, axis=1))[:, None]
    rod = rng.random(len(way)) < rng.uniform(0.1, 0.7)
    flat = (way[:, 0] + 1j * way[:, 1]) * rod
    # The lumps make up for the slightly smaller core.
    cores = np.c_[spheres[:, :3], 0.97 * spheres[:, 3] / np.sqrt(1 + 1.1 * np.abs(flat))]
    reach = np.c_[way * cores[:, 3:], -0.08 * cores[:, 3]][rod]
    ends = [cores[rod] + reach * [side, side, side, 1] for side in (1, -1)]
    return np.concatenate([cores, *ends]), np.abs(flat) / (2.3 + np.abs(flat)) * np.exp(-2j * np.angle(flat))


def scene(rng, sooty):
    """Return a thickness map in mean diameters, and rows of (x, y, radius, wave) padded with zeros."""
    if sooty:
        spheres, deformation = aggregate(rng, rng.uniform(0.1, 0.32)), rng.uniform(0.04, 0.11)
    else:
        spheres = small_agglomerates(rng) if rng.random() < 0.82 else aggregate(rng, 0)
        deformation = max(0, rng.uniform(-0.03, 0.1))
    spheres = spheres[(np.abs(spheres[:, :2] - SCENE / 2) < SCENE / 2 + spheres[:, 3:]).all(axis=1)]
    drawn, elongation = spheres, 0
    if sooty:
        drawn, elongation = stretched(spheres, rng)
        drawn = np.r_[drawn, necks(spheres, rng), lumps(drawn[: len(spheres)], rng)]
    waves = random_waves(len(drawn), deformation, rng)
    flat = rng.random() < 0.04
    path = thickness(
        drawn * FINE + [0.5, 0.5, 0, 0],
        waves,
        (SCENE * FINE, SCENE * FINE),
        fused=sooty,
        density=None if sooty else rng.lognormal(0, rng.choice([0, 0, 0.15]), len(drawn)),
        roundness=0.02 if flat else rng.uniform(0.3, 0.5) if sooty else 0.5,
    )
    truth = np.zeros((MOST, 5), np.float32)
    own = waves[: len(spheres), 0] + elongation
    truth[: len(spheres)] = np.c_[spheres[:, [0, 1, 3]], own.real, own.imag]
    return (path / (2 * FINE * spheres[:, 3].mean())).astype(np.float16), truth


def photograph(path, sooty, rng, grain):
    """Return the contrast that a microscope would record, scaled as the method scales it."""

    def field(size):
        top, left = rng.integers(0, grain.shape[1] - CROP, 2)
        return grain[size, top : top + CROP, left : left + CROP]

    absorption = log_uniform(rng, 0.1, 0.9) if sooty else log_uniform(rng, 0.15, 7)
    absorbed = 1 - np.exp(path * np.float32(-absorption))
    image = (absorbed[::2, ::2] + absorbed[1::2, ::2] + absorbed[::2, 1::2] + absorbed[1::2, 1::2]) / 4
    unit = 1 - np.exp(-absorption)
    if sooty or rng.random() < 0.15:
        strength = (rng.uniform(0, 0.13) * field(3) + rng.uniform(0, 0.08) * field(2)) * (1 if sooty else 0.5)
        image = image * (1 + (1 - image) * strength)
        fringes = rng.uniform(0, 1.2) * (image - ndimage.gaussian_filter(image, rng.uniform(0.6, 1.4)))
        image = image + fringes + unit * rng.uniform(0, 0.025) * field(rng.integers(1, 3))
    image = ndimage.gaussian_filter(image, log_uniform(rng, 0.25, 0.8 if sooty else 1.4))
    ramp = np.linspace(-1, 1, CROP)
    image = image * (1 + rng.normal(0, 0.04) * ramp + rng.normal(0, 0.04) * ramp[:, None])
    noise = log_uniform(rng, 0.02, 0.17) if sooty else log_uniform(rng, 0.003, 0.12)
    image = image + unit * (noise * field(int(rng.random() < 0.2)) + rng.normal(0, 0.01))
    peak = max(ndimage.uniform_filter(image, 3).max(), 0.7 * unit)
    return image / (peak * (1 if rng.random() < 0.6 else rng.uniform(1, 1.7)))


def targets(truth):
    """Return how near each cell is to a centre, and the other maps for the nearest centre."""
    cells = np.arange(CROP // STRIDE, dtype=np.float32) * STRIDE + (STRIDE - 1) / 2
    maps = np.zeros((len(RADII), MAPS, len(cells), len(cells)), np.float32)
    for own, radius in zip(maps, RADII, strict=True):
        rows = truth[np.abs(np.log(truth[:, 2].clip(RADII[0], RADII[-1]) / radius)) < 0.38]
        if len(rows):
            width = 2 * (0.6 + 0.14 * rows[:, 2:3]) ** 2
            across, down = (np.exp(-((cells - rows[:, [axis]]) ** 2) / width) for axis in (0, 1))
            near = down[:, :, None] * across[:, None]
            x, y, size, *wave = rows.T[:, near.argmax(axis=0)]
            way = [(x - cells) / radius, (y - cells[:, None]) / radius]
            own[:] = [near.max(axis=0), *way, np.log(size / radius), *wave]
    return maps


def example(paths, truths, rng, grain):
    sooty = rng.random() < 0.55
    index = CLEAN + rng.integers(SOOTY) if sooty else rng.integers(CLEAN)
    path, truth = paths[index], truths[index]
    truth = truth[truth[:, 2] > 0]
    top, left = rng.integers(0, (SCENE - CROP) * FINE + 1, 2)
    path = path[top : top + CROP * FINE, left : left + CROP * FINE].astype(np.float32)
    truth[:, :2] -= np.array([left, top]) / FINE
    for axis in (0, 1):
        if rng.random() < 0.5:
            path, truth[:, axis], truth[:, 4] = (
                np.flip(path, 1 - axis),
                CROP - 1 - truth[:, axis],
                -truth[:, 4],
            )
    if rng.random() < 0.5:
        path, truth = path.T, truth[:, [1, 0, 2, 3, 4]] * [1, 1, 1, -1, 1]
    return photograph(path, sooty, rng, grain).astype(np.float32), targets(truth)


def losses(maps, wanted):
    near = wanted[:, :, 0]
    total = near.sum() + 1
    surprise = functional.binary_cross_entropy_with_logits(maps[:, :, 0], near, reduction="none")
    entropy = -torch.xlogy(near, near) - torch.xlogy(1 - near, 1 - near)
    errors = (maps[:, :, 1:] - wanted[:, :, 1:]).abs() * torch.tensor([1, 1, 2, 1, 1.0])[:, None, None]
    return (surprise - entropy).sum() / total, (errors.sum(2) * near).sum() / total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=6400)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    stored, checkpoint = options.folder / "scenes.npz", options.folder / "checkpoint.pt"
    if not stored.exists():
        np.savez(stored, *zip(*(scene(rng, index >= CLEAN) for index in range(CLEAN + SOOTY)), strict=True))
    paths, truths = np.load(stored).values()
    white = np.random.default_rng(1).normal(size=(768, 768))
    grain = np.stack([ndimage.gaussian_filter(white, size) for size in (0, 0.6, 1.3, 4)])
    grain = (grain / grain.std(axis=(1, 2), keepdims=True)).astype(np.float32)

    torch.manual_seed(0)
    network = PrimaryNetwork().to(memory_format=torch.channels_last)
    with torch.no_grad():
        network.fine_up[-1].weight *= 0.1
        network.fine_up[-1].bias.view(-1, MAPS)[:] = torch.tensor([-4.0, 0, 0, 0, 0, 0])
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    first, recent = 0, []
    if checkpoint.exists():
        first, weights, state = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(weights)
        optimiser.load_state_dict(state)
    for step in range(first + 1, options.steps + 1):
        optimiser.param_groups[0]["lr"] = 4e-3 * min(step / 100, 1, 0.01 + 2 * (1 - step / options.steps))
        rng = np.random.default_rng([2, step])
        batch = zip(*(example(paths, truths, rng, grain) for _ in range(BATCH)), strict=True)
        images, wanted = (torch.from_numpy(np.stack(part)) for part in batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu"))):
            maps = network(images[:, None])
        centre, outline = losses(maps.float().contiguous(), wanted)
        optimiser.zero_grad()
        (centre + 1.5 * outline).backward()
        optimiser.step()
        recent.append((centre.item(), outline.item()))
        if step % 200 == 0 or step == options.steps:
            print(step, np.mean(recent, axis=0).round(3), f"{time.process_time():.0f} s", flush=True)
            recent = []
            torch.save((step, network.state_dict(), optimiser.state_dict()), checkpoint)
            halves = {k: v.half() if v.is_floating_point() else v for k, v in network.state_dict().items()}
            save_file({name: value.contiguous() for name, value in halves.items()}, SHIPPED)


if __name__ == "__main__":
    main()
