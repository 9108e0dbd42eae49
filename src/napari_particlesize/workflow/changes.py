"""Noticing that a script has changed a result, so that it is saved as corrected."""

import hashlib
from dataclasses import replace

import pandas as pd
import shapely

from napari_particlesize.core.result import Result

_KEY = "as_given"


def watched(result: Result) -> Result:
    """Return a result that remembers its present content."""
    return replace(result, provenance=result.provenance | {_KEY: _digest(result)})


def marked(result: Result) -> Result:
    """Return a result for storing: corrected if it has changed since `watched`, or no method made it."""
    provenance = dict(result.provenance)
    changed = provenance.pop(_KEY) != _digest(result) if _KEY in provenance else not result.method
    return replace(result, provenance=provenance, corrected=result.corrected or changed)


def _digest(result: Result) -> str:
    particles = result.particles
    shapes = shapely.to_wkb([*particles.geometries, *(region.outline for region in result.regions)])
    digest = hashlib.sha256(b"".join(shapes))
    digest.update(pd.util.hash_pandas_object(particles.table.drop(columns=["outline", "caliper"])).to_numpy())
    digest.update(repr((result.calibration, result.sample, [r.role for r in result.regions])).encode())
    return digest.hexdigest()[:16]
