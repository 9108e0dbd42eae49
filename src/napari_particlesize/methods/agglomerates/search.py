"""Which spheres explain an agglomerate: add, split and remove them while the fit gains enough."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from napari_particlesize.core.arrays import Floats, Image, Mask
from napari_particlesize.methods.agglomerates.proposals import LIKELY, Proposals, separation
from napari_particlesize.methods.agglomerates.transmission import Fitter, SphereFit, as_spheres, waves_of

_TRIED_RADII = np.array([3.5, 5.5, 8.0, 11.0])
_ROUND = np.zeros((1, 1), complex)
_MOST_MOVES = 8
"""The spheres that may be added, removed or split in one agglomerate."""
_NOISE_PRICE, _EXCESS_PRICE, _LEAST_PRICE, _ROUGHNESS_PRICE = 30, 1.3, 2e-5, 0.45
"""The misfit that a further sphere must remove: so many variances of the noise, and shares of what the
fit leaves unexplained, of the signal, and of the signal times the spheres' roughness."""
_STRAIN_COST = 0.05
"""What deforming the spheres costs, relative to that."""
_HINT = 0.12  # The others have bent to hide a missing sphere, so this share of its price is worth a trial.


def support(spheres: Floats, proposals: Proposals) -> Floats:
    """Return the network's score for each sphere, or 0 where it proposed none like it."""
    alike = separation(spheres[:, None, :3], proposals.circles) < 0.5
    return (alike * proposals.scores).max(axis=1, initial=0)


def _middle(values: np.ndarray) -> float:
    """Return the lower median; on so few values, NumPy's own takes ten times as long."""
    return np.sort(values)[(len(values) - 1) // 2]


class Search:
    """The spheres of the cells `inside`, among `fixed` ones. `variance` is the background's."""

    def __init__(
        self, contrast: Image, inside: Mask, proposals: Proposals, fixed: Floats, variance: float
    ) -> None:
        self.proposals, self.fixed, self.variance = proposals, fixed, variance
        self.fitter, self.inside = Fitter(contrast, fixed), inside[::2, ::2]
        self.inside = self.inside | ~self.inside.any()
        data = self.fitter.data
        self.energy = float(((data[self.inside] if len(fixed) else data) ** 2).sum())

    def run(self, spheres: Floats, moves: int = _MOST_MOVES) -> SphereFit:
        best = self.fitter.fit(spheres, self.fitter.first_optics(spheres))
        for _ in range(moves):
            if (better := self._improved(best)) is None:
                break
            best = better
        return best

    def _improved(self, best: SphereFit) -> SphereFit | None:
        price = self._price(best)
        for rows in self._moves(best, price):
            allowance = -0.2 if len(rows) > len(best.spheres) else 3
            trial = self.fitter.fit(rows, best.optics, goal=best.misfit + allowance * price)
            least = min(price, self._price(trial))
            if self._cost(trial, least) < self._cost(best, least) - 0.1 * least:
                return trial
        return None

    def errors(self, fit: SphereFit) -> Floats:
        """Return the relative standard error of each radius."""
        return fit.radius_errors(float((fit.residual[self.inside] ** 2).mean()))

    def _noise(self, fit: SphereFit) -> float:
        """Return the noise's variance; the background overstates it where it is uneven."""
        return min(self.variance, float(_middle(fit.residual[self.inside] ** 2)) / 0.455)

    def excess(self, fit: SphereFit) -> float:
        """Return the squared contrast that neither the spheres nor noise account for."""
        return max(0.0, float((fit.residual[self.inside] ** 2).sum()) - self._noise(fit) * self.inside.sum())

    def _price(self, fit: SphereFit) -> float:
        """Return how much misfit one more sphere must remove: more than noise or an odd shape would."""
        count = len(fit.spheres)
        rough = _middle((np.abs(waves_of(fit.spheres)[:, 1:]) ** 2).sum(axis=1))
        floor = (_LEAST_PRICE + _ROUGHNESS_PRICE * rough) * self.energy
        return _NOISE_PRICE * self._noise(fit) + (_EXCESS_PRICE * self.excess(fit) + floor) / count

    def _cost(self, fit: SphereFit, price: float) -> float:
        """Return the misfit, with a charge for spheres that the network did not see, and for bent ones."""
        doubt = np.interp(support(fit.spheres, self.proposals), [0, LIKELY, 0.7], [2, 0.7, 0]).sum()
        return fit.misfit + price * (doubt + fit.strain * _STRAIN_COST)

    def _moves(self, fit: SphereFit, price: float) -> Iterator[Floats]:
        """Yield other sets of spheres to try: without a doubtful one, with one more, with one split."""
        spheres, scores = fit.spheres, support(fit.spheres, self.proposals)
        if len(spheres) > 1:
            for weakest in [row for row in np.argsort(scores)[:2] if scores[row] < 0.45]:
                yield np.delete(spheres, weakest, axis=0)
        unused = (
            separation(self.proposals.circles[:, None], np.r_[spheres, self.fixed][:, :3]).min(axis=1) > 0.4
        )
        for circle in self.proposals.circles[unused & (self.proposals.scores > 0.1)][:2]:
            yield np.r_[spheres, as_spheres(circle[None], _ROUND)]
        circle, gain = self._missing(fit)
        if gain < _HINT * price:
            return
        yield np.r_[spheres, as_spheres(circle[None], _ROUND)]
        if self.excess(fit) > price:
            yield self._split(fit)

    def _missing(self, fit: SphereFit) -> tuple[Floats, float]:
        """Return the circle whose sphere is most like the residual, and the misfit that it accounts for."""
        shape = [fft.next_fast_len(side + 6) for side in fit.residual.shape]
        y, x = (2 * fft.fftfreq(side, 1 / side) for side in shape)
        paths = np.sqrt((_TRIED_RADII[:, None, None] ** 2 - x**2 - y[:, None] ** 2).clip(0))
        weight = fit.sensitivity[::2, ::2]
        spectra = fft.rfft2([fit.residual * weight, weight**2], shape)[:, None] * fft.rfft2([paths, paths**2])
        overlap, energy = fft.irfft2(spectra, shape)[..., : weight.shape[0], : weight.shape[1]]
        likeness = overlap / np.sqrt(energy.clip(1e-9)) * self.inside
        size, row, column = np.unravel_index(likeness.argmax(), likeness.shape)
        return np.array([2 * column, 2 * row, _TRIED_RADII[size]]), float(likeness.max()) ** 2

    def _split(self, fit: SphereFit) -> Floats:
        """Put two spheres, along its long axis, in place of the one that fits worst."""
        x, y, radius = fit.spheres[:, :3].T[..., None, None]
        rows, columns = (2 * np.arange(side) for side in fit.residual.shape)
        near = np.hypot(columns - x, rows[:, None] - y) < radius + 1
        worst = ((near * fit.residual**2).sum(axis=(1, 2)) / radius.ravel()).argmax()
        x, y, radius = fit.spheres[worst, :3]
        way = 0.3 * radius * np.exp(-0.5j * np.angle(waves_of(fit.spheres)[worst, 0]))
        halves = np.array([[x + sign * way.real, y + sign * way.imag, 0.88 * radius] for sign in (1, -1)])
        return np.r_[np.delete(fit.spheres, worst, axis=0), as_spheres(halves, np.zeros((2, 1), complex))]
