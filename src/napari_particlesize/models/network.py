"""The detector's first network, which proposes candidates: a U-Net on the first three stages of ResNet-18."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

MAPS = 5
"""Maps of each head: logits of inside, depth and rim, log2 of the thickness over 16 px, and the logit that
something other than the specimen shows."""


def layout(device: torch.device) -> torch.memory_format:
    """Return the fastest safe layout: with channels last, BatchNorm has given wrong gradients on MPS."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def convolution(before: int, after: int, *, side: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, side, stride, side // 2, bias=False), nn.BatchNorm2d(after))


def _with_detail(image: Tensor) -> Tensor:
    """Add a channel of fine detail over its local strength, in which faint specks stand out."""

    def local_mean(values: Tensor, side: int) -> Tensor:
        blocks = functional.avg_pool2d(values, 4, ceil_mode=True)
        blocks = functional.avg_pool2d(functional.pad(blocks, [side // 2] * 4, "replicate"), side, 1)
        return functional.interpolate(blocks, scale_factor=4.0, mode="bilinear")[
            ..., : values.shape[2], : values.shape[3]
        ]

    image = image.contiguous()
    detail = image - local_mean(image, 3)
    detail = 0.7 * detail / (local_mean(detail.abs(), 7) + 0.02)
    return torch.stack([image[:, 0], detail[:, 0]], -1).permute(0, 3, 1, 2)


class Residual(nn.Module):
    def __init__(self, before: int, after: int, stride: int = 1) -> None:
        super().__init__()
        self.first = convolution(before, after, stride=stride)
        self.second = convolution(after, after)
        self.skip = nn.Identity() if stride == 1 else convolution(before, after, side=1, stride=stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(self.skip(x)).relu_()


class Rise(nn.Module):
    """Doubles the resolution, and mixes in the encoder's features of that resolution."""

    def __init__(self, coarse: int, fine: int, after: int) -> None:
        super().__init__()
        self.coarse = nn.Conv2d(coarse, after, 1)
        self.fine = nn.Conv2d(fine, after, 1, bias=False)
        self.mix = convolution(after, after)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        risen = functional.interpolate(self.coarse(coarse), scale_factor=2.0)[
            ..., : fine.shape[2], : fine.shape[3]
        ]
        return self.mix(self.fine(fine).add_(risen).relu_()).relu_()


class Network(nn.Module):
    """Maps (batch, 1, rows, columns) to (batch, 2, `MAPS`, rows, columns).

    The first head finds particles of any kind; the second finds those on a support.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = convolution(2, 64, side=7, stride=2)
        self.stages = nn.ModuleList(
            nn.Sequential(Residual(before, after, stride), Residual(after, after))
            for before, after, stride in ((64, 64, 1), (64, 128, 2), (128, 256, 2), (256, 128, 2))
        )
        self.rises = nn.ModuleList(
            Rise(*widths) for widths in ((128, 256, 128), (128, 128, 96), (96, 64, 64), (64, 64, 32))
        )
        self.head = nn.Conv2d(32, 2 * MAPS * 4, 1)

    def forward(self, image: Tensor, heads: slice = slice(None)) -> Tensor:
        x, *finer = self._encode(image)[::-1]
        for rise, fine in zip(self.rises, finer, strict=True):
            x = rise(x, fine)
        # Each place gives the maps of a block of 2 × 2 pixels.
        blocks = self.head(x).unflatten(1, (2, MAPS, 2, 2))[:, heads]
        maps = blocks.permute(0, 1, 2, 5, 3, 6, 4).flatten(5).flatten(3, 4)
        return maps[..., : image.shape[2], : image.shape[3]]

    def _encode(self, image: Tensor) -> list[Tensor]:
        """Return features at strides of 2 to 32 pixels."""
        x = _with_detail(image).to(self.head.weight.dtype).contiguous(memory_format=layout(image.device))
        features = [self.stem(x).relu_()]
        x = functional.max_pool2d(features[0], 3, 2, 1)
        for stage in self.stages:
            features.append(x := stage(x))
        return features


def fused[Module: nn.Module](network: Module) -> Module:
    """Return a copy for inference only, with each normalisation folded into its convolution."""
    network = copy.deepcopy(network).eval()
    for part in list(network.modules()):
        if isinstance(part, nn.Sequential) and isinstance(part[1], nn.BatchNorm2d):
            part[0], part[1] = fuse_conv_bn_eval(part[0], part[1]), nn.Identity()  # type: ignore[type-var]
    return network.requires_grad_(False)
