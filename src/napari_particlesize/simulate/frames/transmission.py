"""TEM and STEM: thickness adds up along the beam."""

import math

import numpy as np
from scipy import fft, ndimage

from napari_particlesize.core.arrays import Image, Labels
from napari_particlesize.simulate.frames.description import FINE, Frame
from napari_particlesize.simulate.frames.grains import Grain
from napari_particlesize.simulate.frames.noise import Rng, between, texture


def transmit(frame: Frame, grains: list[Grain], film: Image, dirt: Image, rng: Rng) -> tuple[Image, Labels]:
    """Return the intensity on the fine grid, and which particle, from 1, shows most at each place."""
    size = frame.populations[0].size
    mass, scattering, ghosts, strongest = np.zeros((4, *film.shape), np.float32)
    labels = np.zeros(film.shape, np.int32)
    shift = rng.normal(0, 0.2 * size * FINE) * (frame.mode == "tem" and rng.random() < 0.4)
    for label, grain in enumerate(grains, 1):
        # Plates are as thick whatever their width.
        own = grain.cover * grain.thickness / (grain.width if grain.solid in ("plate", "disc") else size)
        factor, brightness = _diffraction(grain, frame, rng)
        mass[grain.window] += own
        scattering[grain.window] += own * factor
        if shift:
            _add_ghost(ghosts, grain, (own * (factor - 1.2)).clip(0, 0.7), abs(shift), rng)
        # Round particles share their overlap; of two others, the darker shows whole.
        round_ = grain.solid in ("sphere", "faceted", "grain")
        claim = (grain.depth > 0) * (grain.depth / grain.width if round_ else brightness + 1e-4 * label)
        labels[grain.window][claim > strongest[grain.window]] = label
        np.maximum(strongest[grain.window], claim, out=strongest[grain.window])
    grain_of_film = frame.grain * texture(
        rng, film.shape, FINE * between(rng, 0.4, 2), slope=rng.random() / 2
    )
    ground = film * (dirt + grain_of_film) * min(frame.density, 1)
    if frame.film != "plain":
        thicker = ndimage.gaussian_filter(film, between(rng, 1, 10), truncate=2) ** rng.choice([0, 1])
        ground += frame.film_density * film * thicker
    if frame.mode == "stem":
        return -np.expm1(-frame.density * scattering - ground) + 0.1 * -math.expm1(-frame.density), labels
    if frame.mode == "stain":
        pool = ndimage.gaussian_filter(1.0 * (labels[::4, ::4] > 0), size * FINE / 4 * between(rng, 0.1, 0.6))
        pool = ndimage.zoom(pool, np.divide(film.shape, pool.shape), order=1).astype(np.float32)
        stain = rng.uniform(0.3, 1) + rng.uniform(0.5, 3) * pool
        stain *= 1 + rng.uniform(0, 0.12) * texture(rng, film.shape, size * FINE / 10, slope=0.7)
        scattering = mass = stain * (1 - (mass * rng.uniform(1, 3)).clip(0, 1) * rng.uniform(0.7, 1))
    attenuation = frame.density * scattering + ground
    phase = frame.phase * (frame.density * mass + ground + 3 * film * grain_of_film)
    intensity = _defocused(attenuation, phase, frame.defocus * FINE, rng)
    return intensity * (1 + 0.35 * min(frame.density, 1) * ndimage.uniform_filter(ghosts, 5)), labels


def _diffraction(grain: Grain, frame: Frame, rng: Rng) -> tuple[Image | float, float]:
    """Return by how much each place scatters more than its mass says, and the mean of that."""
    strength, width = frame.diffraction, grain.width
    whole = math.exp(strength * np.clip(0.6 * rng.normal(), -0.8, 1.6))
    extra: Image | float = 0.0
    kind, turn = (
        rng.integers(5),
        rng.uniform(0, math.pi) * (1 if grain.solid != "rod" else rng.random() < 0.3),
    )
    line = grain.along * math.cos(turn) + grain.across * math.sin(turn)
    if strength and (kind == 0 or (kind == 1 and grain.solid == "rod")):
        for at in rng.uniform(-0.4, 0.4, rng.integers(1, 4)) * np.ptp(line):
            band = np.exp(-(np.abs((line - at) / (width * between(rng, 0.06, 0.5))) ** rng.choice([2, 4])))
            extra = extra + band * rng.uniform(-1.2, 3.5)
    elif strength and kind == 1:
        sector = (np.arctan2(grain.across, grain.along) / (2 * math.pi) % 1 * 5).astype(int) % 5
        extra = rng.uniform(-0.6, 1.5, 5).astype(np.float32)[sector]
    elif strength and kind == 2:
        extra = texture(rng, line.shape, FINE * width * between(rng, 0.05, 0.25)).clip(-0.6) * 0.7
    elif strength and kind == 3:
        extra = np.cos(grain.thickness / width * rng.uniform(3, 9) + rng.uniform(0, 6)) * 0.5
    factor = whole * np.maximum(1 + strength * extra, 0.25)
    if frame.lattice and rng.random() < 0.6:
        factor = factor * (1 + frame.lattice * np.sin(line * 2 * math.pi / max(2.5, width / 12)))
    return factor, whole


def _add_ghost(ghosts: Image, grain: Grain, lost: Image, shift: float, rng: Rng) -> None:
    """Out of focus, the electrons that a crystal diffracts make a pale copy beside it."""
    top, left = (part.start + int(rng.normal(0, shift)) for part in grain.window)
    if top >= 0 and left >= 0:
        target = ghosts[top : top + lost.shape[0], left : left + lost.shape[1]]
        target += lost[: target.shape[0], : target.shape[1]]


def _defocused(attenuation: Image, phase: Image, fringe: float, rng: Rng) -> Image:
    """Propagate the exit wave. The beam's convergence damps the fringes after the first few."""
    if not fringe:
        return np.exp(-attenuation)
    margin = int(4 * abs(fringe)) + 8
    sides = [fft.next_fast_len(side + 2 * margin) for side in phase.shape]
    padding = [(margin, side - margin - own) for side, own in zip(sides, phase.shape, strict=True)]
    wave = np.pad(np.exp(-attenuation / 2 + 1j * phase).astype(np.complex64), padding, "edge")
    squared = (fft.fftfreq(sides[0])[:, None] ** 2 + fft.fftfreq(sides[1]) ** 2).astype(np.float32)
    damping = between(rng, 0.02, 0.5)
    transfer = np.exp(complex(-damping, math.copysign(math.pi, fringe)) * fringe**2 * squared)
    wave = fft.ifft2(fft.fft2(wave) * transfer)[margin:, margin:][: phase.shape[0], : phase.shape[1]]
    return wave.real**2 + wave.imag**2
