"""SAM 2.1, through `transformers`."""

from pathlib import Path
from typing import Any

import torch
from transformers import Sam2Model
from transformers.utils import logging


def load(name: str, weights: Path) -> Any:
    """Return the model whose `config.json` lies beside `weights`."""
    # The hub's files also hold the video model, which transformers would warn about.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    model, report = Sam2Model.from_pretrained(
        weights.parent, local_files_only=True, use_safetensors=True, output_loading_info=True
    )
    if report["missing_keys"]:
        raise ValueError(f"parameters of {name} are missing")
    return model.eval()


def encode(model: Any, pixels: torch.Tensor) -> Any:
    return model.get_image_embeddings(pixels)


def decode(model: Any, embedding: Any, points: Any, labels: Any, boxes: Any, several: bool) -> Any:
    prompts = {"input_points": points, "input_labels": labels, "input_boxes": boxes}
    given = {name: value[None] for name, value in prompts.items() if value is not None}
    output = model(image_embeddings=embedding, multimask_output=several, **given)
    return output.pred_masks[0], output.iou_scores[0]
