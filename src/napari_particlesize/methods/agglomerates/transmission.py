"""Least-squares fits of absorbing, slightly deformed spheres to an agglomerate's contrast.

The contrast is `amplitude * (1 - exp(-absorption * path))`, blurred. With the amplitude free, the
detector's black level need not be known, and dark-field images are the case of weak absorption.
"""

from dataclasses import dataclass

import numpy as np

from napari_particlesize.core.arrays import Floats, Image

PERIODS = np.array([2, 3, 4, 5])
_SPHERE = 3 + 2 * len(PERIODS)
_WAVE_SPREAD = np.tile([0.05, 0.03, 0.02, 0.015], 2)
_SMOOTHING = 0.9  # Of data and model alike, in cells, before every second one is compared.
_PATH = 19.0  # The amplitude is the contrast of this path, in cells.
_CORRELATION = 2.5  # Compared cells for each independent one.
_MOST_STEPS, _TOLERANCE = 12, 0.03
"""A fit ends after so many steps, or once a step promises less than this share of the misfit."""
_START = np.array([1.0, 0.0, 0.4, 0.0, 0.0, 0.0])
_LOWEST = np.array([0.02, -3.0, 0.0, -0.3, -0.3, -0.3])
_HIGHEST = np.array([5.0, 2.8, 9.0, 0.3, 0.3, 0.3])
_OPTICS_SPREAD = np.array([10, 3, 3, 0.05, 0.05, 0.05])


@dataclass(frozen=True, eq=False)
class SphereFit:
    spheres: Floats
    """Rows of x, y, radius, and the real and then the imaginary parts of the waves."""
    optics: Floats
    """Amplitude, log absorption, variance of the blur, offset, and the gain's slopes along x and y."""
    residual: Image
    sensitivity: Image
    """How much contrast one more cell of path would add."""
    misfit: float
    """The sum of the squared residuals."""
    strain: float
    """The sum of the squared waves, each over its usual size."""
    curvature: Floats

    def radius_errors(self, variance: float) -> Floats:
        """Return each radius's relative standard error, for residuals of this variance."""
        spread = np.diag(np.linalg.inv(self.curvature))[2 : self.spheres.size : _SPHERE]
        return np.sqrt(np.abs(spread) * variance * _CORRELATION) / self.spheres[:, 2]


def as_spheres(circles: Floats, waves: np.ndarray) -> Floats:
    """Return the rows of a `SphereFit` for rows of (x, y, radius) with their first waves."""
    waves = np.pad(waves, [(0, 0), (0, len(PERIODS) - waves.shape[1])])
    return np.c_[circles, waves.real, waves.imag]


def waves_of(spheres: Floats) -> np.ndarray:
    real, imaginary = np.split(spheres[:, 3:], 2, axis=1)
    return real + 1j * imaginary


def absorption_of(optics: Floats) -> float:
    """Return the transmission coefficient, per cell of path."""
    return float(np.exp(optics[1])) / _PATH


def compared(contrast: Image) -> Image:
    """Return the cells that a fit compares with its model."""
    return Fitter(contrast, np.empty((0, _SPHERE))).data


class Fitter:
    """Fits any set of spheres to one contrast image whose peak is about 1, among others that stay `fixed`."""

    def __init__(self, contrast: Image, fixed: Floats) -> None:
        self.shape, self._fixed_path = contrast.shape, np.zeros_like(contrast)
        if len(fixed):
            windows = _Windows(fixed, self.shape, 1 / _PATH)
            self._fixed_path = -np.log(windows.product(windows.passing)) * np.float32(_PATH)
        self._squares = [
            np.subtract.outer(np.arange(0, side, 2), np.arange(side)).astype(np.float32) ** 2
            for side in self.shape
        ]
        (down, _), (across, _) = self._blurs(0.0)
        self.data = down @ contrast @ across.T
        ramps = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in self.data.shape[::-1]))
        self._ramps = np.stack(ramps)

    def first_optics(self, spheres: Floats) -> Floats:
        """Return the better of a weak and a strong absorption, with the amplitude that suits it."""
        trials = []
        for log_absorption in (-0.6, 0.9):
            optics = np.r_[1, log_absorption, _START[2:]]
            model = self._render(spheres, optics, slopes=False)[0]
            optics[0] = (model * self.data).sum() / ((model**2).sum() + 1e-9)
            trials.append((((optics[0] * model - self.data) ** 2).sum(), optics))
        return min(trials, key=lambda trial: trial[0])[1].clip(_LOWEST, _HIGHEST)

    def fit(self, spheres: Floats, optics: Floats, *, goal: float = np.inf) -> SphereFit:
        """Improve spheres and optics by Levenberg-Marquardt; stop once a misfit of `goal` is hopeless."""
        count = len(spheres)
        prior = np.r_[np.tile(np.r_[0, 0, 0, _WAVE_SPREAD**-2.0], count), _OPTICS_SPREAD**-2.0]
        centre = np.r_[np.zeros(spheres.size), _START]
        longest = np.r_[np.tile([2.5, 2.5, 2, *2 * _WAVE_SPREAD], count), 0.5, 0.7, 1, 0.1, 0.1, 0.1]
        lowest = np.r_[np.tile([-20, -20, 1.5, *-5 * _WAVE_SPREAD], count), _LOWEST]
        highest = np.r_[np.tile([*np.add(self.shape[::-1], 20), 30, *5 * _WAVE_SPREAD], count), _HIGHEST]
        cells = min(self.data.size, 120 * count) / _CORRELATION

        def evaluate(values: Floats) -> tuple[float, Image, Image, Image]:
            model, sensitivity, slopes = self._render(values[: spheres.size].reshape(count, -1), values[-6:])
            residual = self.data - model
            cost = cells * np.log((residual**2).sum() + 1e-9) + prior @ (values - centre) ** 2
            return cost, residual, sensitivity, slopes

        values, damping = np.r_[spheres.ravel(), optics].clip(lowest, highest), 1e-3
        cost, residual, sensitivity, slopes = evaluate(values)
        for turn in range(_MOST_STEPS):
            misfit = (residual**2).sum()
            weights = prior * misfit / cells
            curvature = slopes @ slopes.T + np.diag(weights + 1e-9)
            pull = slopes @ residual.ravel() - weights * (values - centre)
            step = np.linalg.solve(curvature + damping * np.diag(np.diag(curvature) + 1e-3), pull)
            if (hope := step @ pull) < _TOLERANCE * misfit or (turn > 1 and misfit - hope > goal):
                break
            moved = (values + step.clip(-longest, longest)).clip(lowest, highest)
            trial = evaluate(moved)
            if trial[0] >= cost:
                if (damping := 15 * damping) > 5:
                    break
                continue
            gain, values, damping = cost - trial[0], moved, damping / 4
            cost, residual, sensitivity, slopes = trial
            if gain < _TOLERANCE * cells:
                break
        fitted = values[: spheres.size].reshape(count, -1)
        strain = float(((fitted[:, 3:] / _WAVE_SPREAD) ** 2).sum())
        return SphereFit(
            fitted, values[-6:], residual, sensitivity, float((residual**2).sum()), strain, curvature
        )

    def _blurs(self, variance: float) -> list[tuple[Image, Image]]:
        """Return, for rows and columns, the matrix that blurs and decimates, and its slope by `variance`."""
        variance, blurs = float(variance) + _SMOOTHING**2, []
        for squares in self._squares:
            exponent = np.minimum(squares / (2 * variance), 20)
            kernel = np.exp(-exponent)
            kernel /= kernel.sum(axis=1, keepdims=True)
            blurs.append(
                (kernel, kernel * (exponent - (kernel * exponent).sum(axis=1, keepdims=True)) / variance)
            )
        return blurs

    def _render(self, spheres: Floats, optics: Floats, *, slopes: bool = True) -> tuple[Image, Image, Image]:
        """Return the model, its sensitivity to path, and its slopes by every parameter."""
        amplitude, _, variance, offset, *gain_slopes = map(float, optics)
        absorption = absorption_of(optics)
        unit = 1 - float(np.exp(-absorption * _PATH))
        windows = _Windows(spheres, self.shape, absorption)
        passing = windows.product(windows.passing) * np.exp(np.maximum(-absorption * self._fixed_path, -12))
        (down, down_slope), (across, across_slope) = self._blurs(variance)
        absorbed = (1 - passing) / unit
        blurred_down = down @ absorbed
        plain = blurred_down @ across.T
        gain = amplitude * (1 + gain_slopes[0] * self._ramps[0] + gain_slopes[1] * self._ramps[1])
        model, sensitivity = gain * plain + offset, passing * (amplitude * absorption / unit)
        if not slopes:
            return model, sensitivity, model
        # What the other spheres let through scales the effect of each one.
        local = windows.slopes() * (windows.gather(passing) / (windows.passing * unit))[:, None]
        left, right = down.T[windows.rows].transpose(0, 2, 1), across.T[windows.columns]
        each = (left[:, None] @ local @ right[:, None]) * gain
        by_unit = gain * plain * ((1 - unit) * absorption * _PATH / unit)
        by_fixed = gain * (down @ (passing * self._fixed_path) @ across.T) * (absorption / unit)
        shared = [
            gain * plain / amplitude,
            each[:, -1].sum(axis=0) + by_fixed - by_unit,
            gain * (down_slope @ absorbed @ across.T + blurred_down @ across_slope.T),
            np.ones_like(plain),
            *(amplitude * plain * self._ramps),
        ]
        return (
            model,
            sensitivity,
            np.concatenate([each[:, :-1].reshape(-1, plain.size), np.reshape(shared, (6, -1))]),
        )


class _Windows:
    """Each sphere's transmission in a window of the grid around it; all windows have one size."""

    def __init__(self, spheres: Floats, shape: tuple[int, ...], absorption: float) -> None:
        self.shape, self.absorption = shape, absorption
        side = 2 * int((spheres[:, 2] * (1 + 0.8 * np.abs(spheres[:, 3:]).sum(axis=1))).max()) + 4
        self.rows, self.columns = (
            (np.ceil(at - side / 2).clip(0, max(0, length - side)).astype(int))[:, None]
            + np.arange(min(side, length))
            for at, length in zip(spheres.T[1::-1], shape, strict=True)
        )
        self.boxes = [
            (slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1))
            for rows, columns in zip(self.rows, self.columns, strict=True)
        ]
        self.waves = spheres[:, 3:, None, None].astype(np.float32)
        self.radius = radius = spheres[:, 2, None, None].astype(np.float32)
        x = (self.columns - spheres[:, :1] + 1e-3).astype(np.float32)[:, None]
        y = (self.rows - spheres[:, 1:2]).astype(np.float32)[:, :, None]
        self.distance = np.sqrt(x * x + y * y)
        self.direction = (x + 1j * y) * (1 / self.distance)
        turns = [self.direction**2]
        for _ in PERIODS[1:]:
            turns.append(turns[-1] * self.direction)
        self.basis = np.stack([*(turn.real for turn in turns), *(-turn.imag for turn in turns)], axis=1)
        self.rim = np.maximum(1 + (self.waves * self.basis).sum(axis=1), 0.3)
        self.norm = 1 + (self.waves**2).sum(axis=1) / 2
        self.reach = self.distance * np.sqrt(self.norm) / self.rim
        depth = radius - self.reach
        # A cell that the rim crosses is covered in part, by the path at about that part's middle.
        self.cover = (depth + 0.5).clip(0, 1)
        self.shallow = depth < 0.41
        self.depth = np.maximum(0.45 * self.cover + 1e-4, depth)
        self.path = 2 * np.sqrt(self.depth * (2 * radius - self.depth))
        self.through = np.exp(np.maximum(-absorption * self.path, -12))
        self.passing = 1 - self.cover + self.cover * self.through

    def product(self, values: Image) -> Image:
        whole = np.ones(self.shape, np.float32)
        for box, own in zip(self.boxes, values, strict=True):
            whole[box] *= own
        return np.maximum(whole, 1e-18)

    def gather(self, whole: Image) -> Image:
        return np.stack([whole[box] for box in self.boxes])

    def slopes(self) -> Image:
        """Return the slopes of what each sphere absorbs, by its parameters and then by log absorption."""
        by_path = self.cover * self.through * self.absorption
        by_depth = by_path * 4 * (self.radius - self.depth) / self.path
        by_depth = np.where(self.shallow, 0.45 * by_depth, by_depth)
        by_depth += (1 - self.through) * ((self.cover > 0) & (self.cover < 1))
        pull = by_depth * self.reach
        real, imaginary = np.split(
            self.waves * np.tile(PERIODS, 2).astype(np.float32)[:, None, None], 2, axis=1
        )
        bend = (np.concatenate([-imaginary, real], axis=1) * self.basis).sum(axis=1) / self.rim
        shift = pull / self.distance * self.direction * (1 - 1j * bend)
        by_waves = pull[:, None] * (self.basis / self.rim[:, None] - self.waves / (2 * self.norm[:, None]))
        by_circle = np.stack(
            [shift.real, shift.imag, by_depth + by_path * 4 * self.depth / self.path], axis=1
        )
        return np.concatenate([by_circle, by_waves, (by_path * self.path)[:, None]], axis=1)
