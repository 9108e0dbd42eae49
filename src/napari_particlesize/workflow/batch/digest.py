"""The digest by which a batch knows that an image was analysed with the same settings."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from napari_particlesize.core.calibration import length_nm
from napari_particlesize.core.decisions import Decisions
from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import checksum
from napari_particlesize.core.method_table import additions, detectors
from napari_particlesize.core.recipe import Recipe, models_of
from napari_particlesize.core.settings.base import Settings
from napari_particlesize.workflow.folder import Entry, image_folder, saved_recipe
from napari_particlesize.workflow.store import OUTLINES, read_result, write_outlines


def settings_digest(recipe: Recipe) -> str:
    """Return a digest of the settings that decide outlines and scale, the `Decisions` aside."""
    decided = {field.name for field in fields(Decisions)}
    values = {
        name: value for name, value in recipe if not isinstance(value, Settings) and name not in decided
    }
    for method in (detectors()[recipe.method], *additions(recipe)):
        values |= method.outline_settings(recipe)
    return _digest(values, recipe)


def renew_digests(out: Path, entries: Sequence[Entry]) -> bool:
    """Give results that 0.2.0 made with the folder's recipe that recipe's present digest."""
    old = [e for e in entries if e.result and e.result.provenance.get("version") == "0.2.0"]
    renewed = False
    with suppress(ParticleSizeError, OSError):  # Without a readable recipe, they are analysed again.
        if not old:
            return False
        recipe = saved_recipe(out)
        before, now = _digest_in_0_2(recipe), settings_digest(recipe)
        for entry in old:
            assert entry.result is not None
            if changes := {
                key: now for key, value in entry.result.provenance.items() if value == before != now
            }:
                result = read_result(place := image_folder(out, entry.name))
                write_outlines(replace(result, provenance=result.provenance | changes), place / OUTLINES)
                renewed = True
    return renewed


def _digest_in_0_2(recipe: Recipe) -> str:
    """It covered the fibres' settings for every method, and no setting that its recipes do not name."""
    used = (detectors()[recipe.method], *additions(recipe))
    own = {name for method in used for name in method.outline_settings(recipe)}
    names = {"method", "pixel_size", "override_metadata", "correction_factor", "channel", "fibers", *own}
    values = recipe.model_dump(mode="json", include=names)
    for name in own:
        named = recipe.section(name).model_fields_set
        values[name] = {key: value for key, value in values[name].items() if key in named or value is None}
    return _digest(values, recipe)


def _digest(values: dict[str, Any], recipe: Recipe) -> str:
    values["pixel_size"] = recipe.pixel_size and f"{length_nm(recipe.pixel_size):.12g}"
    for section, model in models_of(recipe).items():
        if "model" in values.get(section, ()):
            values[section]["model"] = checksum(model)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
