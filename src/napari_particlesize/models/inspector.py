"""The detector's second network, which looks at one candidate at a time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_particlesize.models.network import Residual, Rise, convolution, layout

SIDE = 48
"""The side of a close-up, in samples."""
PLANES = 5
"""The picture, the candidate's mask, where the image ends, the picture's contrast, and its magnification."""
VERDICTS = ("real", "whole", "matter")
"""That the masks show one particle; that its whole outline is right; that the candidate is made of
particles, however many."""


class Inspector(nn.Module):
    """Maps close-ups (batch, `PLANES`, `SIDE`, `SIDE`) to logits of two masks, and of the `VERDICTS`.

    The masks are of the whole particle that the candidate belongs to, and of the part of it that shows.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = convolution(PLANES, 32, side=5, stride=2)
        self.detail = convolution(32, 32)
        self.stages = nn.ModuleList(
            [
                Residual(32, 64, 2),
                Residual(64, 96, 2),
                nn.Sequential(Residual(96, 128, 2), Residual(128, 128)),
            ]
        )
        self.rises = nn.ModuleList(Rise(*widths) for widths in ((128, 96, 96), (96, 64, 48), (48, 32, 32)))
        self.head = nn.Conv2d(32, 2 * 4, 1)
        self.verdict = nn.Sequential(
            nn.Linear(2 * 128 + 3 * 32 + 5, 96), nn.ReLU(), nn.Linear(96, len(VERDICTS))
        )

    def forward(self, close_ups: Tensor) -> tuple[Tensor, Tensor]:
        x = close_ups.to(self.head.weight.dtype).contiguous(memory_format=layout(close_ups.device))
        features = [self.detail(self.stem(x).relu_()).relu_()]
        for stage in self.stages:
            features.append(stage(features[-1]))
        x = deep = features.pop()
        for rise in self.rises:
            x = rise(x, features.pop())
        blocks = self.head(x)
        masks = functional.pixel_shuffle(blocks.float().contiguous(), 2) - 2

        # The verdicts also see how sure the masks are, and the features along their edges.
        whole, shown = functional.avg_pool2d(masks.detach().sigmoid(), 2).unbind(1)
        given = functional.avg_pool2d(close_ups[:, 1:2], 2)[:, 0]
        places = torch.stack(
            [whole, whole * (1 - whole), given, shown, shown * (1 - shown), shown * given], 1
        )
        areas = places.sum((2, 3)) + 0.5
        pooled = (places[:, :3] / areas[:, :3, None, None]).flatten(2).to(x.dtype) @ x.flatten(2).mT
        summary = [deep.mean((2, 3)), deep[..., 1, 1], pooled.flatten(1)]
        summary.append((areas[:, 1:] / areas[:, :1]).log().to(x.dtype))
        return masks, self.verdict(torch.cat(summary, 1)).float()
