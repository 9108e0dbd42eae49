"""Either generation of SAM behind one interface, in NumPy arrays."""

from functools import lru_cache
from importlib import import_module
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch.nn import functional

from napari_particlesize.core.arrays import Image
from napari_particlesize.core.errors import NoModel, is_out_of_memory
from napari_particlesize.core.progress import Progress, silent
from napari_particlesize.core.settings.sam import SamSettings
from napari_particlesize.models.device import choose_device, has_bfloat16
from napari_particlesize.models.sam_weights import locate

INPUT = 1024
"""Side of the square that SAM sees."""
OUTPUT = 256
"""Side of the masks that it returns."""

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_SD = (0.229, 0.224, 0.225)


class Sam:
    """A loaded model. Nothing in it uses float64, which Apple's GPUs lack."""

    def __init__(self, name: str, weights: Path, device: torch.device) -> None:
        self._generation = import_module(f"{__package__}.{'sam1' if name.startswith('vit') else 'sam2'}")
        self._device = device
        try:
            model = self._generation.load(name, weights)
        except (SafetensorError, UnpicklingError, RuntimeError, ValueError, OSError, EOFError) as error:
            if is_out_of_memory(error):
                raise
            raise NoModel(
                f"{weights} is damaged or is not {name}: choose the matching model, or copy the file again."
            ) from error
        self._model = model.to(device)
        # bfloat16 would move a prompt by pixels.
        prompts = self._model.prompt_encoder
        prompts.forward = self._precision(reduced=False)(prompts.forward)

    def encode(self, picture: Image) -> Any:
        """Embed a grey picture with values from 0 to 1, scaled so that its longer side is `INPUT`."""
        size = [max(1, round(side * INPUT / max(picture.shape))) for side in picture.shape]
        grey = functional.interpolate(
            torch.from_numpy(picture)[None, None], size, mode="bilinear", antialias=True
        )
        mean, sd = (torch.tensor(values).view(1, 3, 1, 1) for values in (_IMAGENET_MEAN, _IMAGENET_SD))
        pixels = functional.pad((grey - mean) / sd, (0, INPUT - size[1], 0, INPUT - size[0]))
        with torch.inference_mode(), self._precision():
            return self._generation.encode(self._model, pixels.to(self._device))

    def decode(
        self,
        embedding: Any,
        *,
        points: np.ndarray | None = None,
        labels: np.ndarray | None = None,
        boxes: np.ndarray | None = None,
        several: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Answer a batch of prompts, given in the coordinates of `INPUT`.

        `points` is (prompt, point, xy), `labels` is 1 for inside and 0 for outside, and `boxes` is
        (prompt, x0 y0 x1 y1). Returns logits (prompt, mask, `OUTPUT`, `OUTPUT`) and SAM's own estimate
        of each mask's quality, for three masks a prompt if `several` and otherwise for one.
        """
        tensors = [
            None if values is None else torch.from_numpy(values.astype(dtype)).to(self._device)
            for values, dtype in ((points, np.float32), (labels, np.int32), (boxes, np.float32))
        ]
        with torch.inference_mode(), self._precision():
            logits, scores = self._generation.decode(self._model, embedding, *tensors, several)
        return logits.float().cpu().numpy(), scores.float().cpu().numpy()

    def _precision(self, *, reduced: bool = True) -> Any:
        kind = "cuda" if self._device.type == "cuda" else "cpu"
        return torch.autocast(kind, torch.bfloat16, enabled=reduced and has_bfloat16(self._device))


def load_sam(settings: SamSettings, progress: Progress = silent) -> Sam:
    """Return the model, loading it only if it is not the one that was used last."""
    weights = locate(settings, progress)
    progress(0, f"Loading {settings.model}")
    return _loaded(settings.model, weights, choose_device(settings.device))


_loaded = lru_cache(maxsize=1)(Sam)
