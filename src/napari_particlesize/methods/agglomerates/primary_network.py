"""The network that proposes the primary particles of an agglomerate."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from napari_particlesize.core.arrays import Image

SHIPPED = Path(__file__).parents[2] / "models/weights/agglomerate_primaries.safetensors"
RADII = (3.5, 6.0, 10.0, 17.0)
"""Each of these radii, in pixels, has its own maps, so that a small primary can lie on a large one."""
MAPS = 6
"""The logit of a centre; the way to it in x and y, and the log radius, over the map's radius; a wave."""
STRIDE = 2


def _conv(before: int, after: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, side, stride, (side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(_conv(width, width), _conv(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class PrimaryNetwork(nn.Module):
    """Maps contrast, (batch, 1, rows, columns), to (batch, `RADII`, `MAPS`, rows / 2, columns / 2).

    The background is 0 and the thickest spot about 1. The sides are multiples of 8.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_conv(4, 32, 4, 2), _conv(32, 32))
        self.middle = nn.Sequential(_conv(32, 64, 3, 2), _Residual(64))
        self.coarse = nn.Sequential(_conv(64, 96, 3, 2), _Residual(96), _conv(96, 64, 1))
        self.middle_up = nn.Sequential(_Residual(64), _conv(64, 64), _conv(64, 32, 1))
        self.fine_up = nn.Sequential(_conv(32, 32), nn.Conv2d(32, len(RADII) * MAPS, 1))

    def forward(self, contrast: Tensor) -> Tensor:
        # The logarithm undoes the saturation of thick parts; the detail shows faint rims.
        levels = torch.cat([contrast, -0.4 * torch.log(1.08 - contrast.clamp(max=1.04))], 1)
        detail = 6 * (levels - functional.avg_pool2d(levels, 3, 1, 1, count_include_pad=False))
        fine = self.fine(torch.cat([levels, detail], 1).contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)
        middle = self.middle_up(middle + functional.interpolate(self.coarse(middle), scale_factor=2.0))
        maps = self.fine_up(fine + functional.interpolate(middle, scale_factor=2.0))
        return maps.unflatten(1, (len(RADII), MAPS))


def predict(contrast: Image) -> np.ndarray:
    """Return the shipped network's maps, (`RADII`, `MAPS`, rows, columns), for an image of any size."""
    padded = np.pad(contrast, [(0, -side % 8) for side in contrast.shape], mode="edge")
    with torch.inference_mode():
        return _shipped()(torch.from_numpy(padded)[None, None])[0].numpy()


@cache
def _shipped() -> PrimaryNetwork:
    network = PrimaryNetwork().eval()
    network.load_state_dict(load_file(SHIPPED))
    for part in list(network.modules()):
        if isinstance(part, nn.Sequential) and isinstance(part[1], nn.BatchNorm2d):
            part[0], part[1] = fuse_conv_bn_eval(part[0], part[1]), nn.Identity()  # type: ignore[type-var]
    return network.to(memory_format=torch.channels_last)
