"""A film frame by frame."""

import numpy as np
import pandas as pd

from napari_particlesize.core.settings.statistics import StatisticsSettings
from napari_particlesize.measure.repeats.tracks import fields_and_films, is_film
from napari_particlesize.measure.statistics.moments import Distribution
from napari_particlesize.measure.statistics.population import Population


def by_frame(population: Population, settings: StatisticsSettings) -> pd.DataFrame:
    """Return the rows of `frames.csv`: one for each analysed frame of each film, with sizes by number."""
    column, rows, first = population.column(settings.size), [], 0
    values = population.values(settings.size)
    for image in population.images:
        own, first = slice(first, first + len(image.table)), first + len(image.table)
        if not is_film(image):
            continue
        fields, films = fields_and_films(image)
        drifts = {at: drift for film in films for at, drift in zip(film.places, film.drifts, strict=True)}
        spoilt = {place for film in films for place in film.spoilt}
        weights = image.border_weights if settings.border_correction else np.ones(len(image.table))
        for place, (frame, field) in enumerate(zip(image.frames.tolist(), fields, strict=True)):
            counted = field.rows[population.ok[own][field.rows]]
            found = Distribution.of(values[own][counted], number=weights[counted]).statistics()
            drift = drifts.get(place, complex(np.nan, np.nan))
            rows.append(
                {
                    "image": image.result.name,
                    "frame": frame,
                    "time_s": frame * (settings.seconds_per_frame or np.nan),
                    "count": len(counted),
                    **{f"{key}_{column}": found[key] for key in ("mean", "sd", "d10", "d50", "d90")},
                    "drift_x_px": drift.real / image.stretch,
                    "drift_y_px": drift.imag * image.stretch,
                    "spoilt": place in spoilt,
                }
            )
    return pd.DataFrame(rows)
