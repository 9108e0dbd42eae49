"""What a report opens with: the answer in a sentence, and what needs attention."""

from collections.abc import Iterator

from napari_particlesize.measure.descriptors import split_unit
from napari_particlesize.measure.statistics.samples import Sample
from napari_particlesize.measure.statistics.summary import QUESTIONS, format_estimate
from napari_particlesize.measure.wording import counted, plus_minus


def answer(sample: Sample) -> str:
    summary, images = sample.summary, counted(sample.summary.images, "image")
    if not summary.count:
        return f"{sample.name}: no particle was counted."
    if rods := summary.rods:
        length, width, aspect = (
            plus_minus(*(rods.sizes[size][key].value for key in ("mean", "sd")))
            for size in ("length", "width", "aspect_ratio")
        )
        share, interval = format_estimate(rods.share.times(100), "%")
        unit, kind = summary.length_unit, "rods" if rods.name == "rod" else f"rods of class {rods.name}"
        return (
            f"{sample.name}: the {kind} have a length of {length} {unit}, a width of {width} {unit} and an "
            f"aspect ratio of {aspect} (mean ± SD; n = {rods.count:,} in {images}), at a yield of {share}"
            f"{f' (95% interval {interval})' if interval else ''}."
        )
    mean, sd = (summary.estimates[key].value for key in ("mean", "sd"))
    size = summary.label.removesuffix(f" ({split_unit(summary.column)[1]})")
    weighted = "" if summary.weighting == "number" else f" by {summary.weighting}"
    spread = f"{plus_minus(mean, sd)} {summary.unit}".strip()
    return (
        f"{sample.name}: the {size[0].lower()}{size[1:]} is {spread} (mean ± SD{weighted}; "
        f"n = {summary.count:,} in {images}), with a median of {summary.row('d50').value}."
    )


def concerns(sample: Sample) -> Iterator[str]:
    summary = sample.summary
    for key, fine in (("limits", "pass"), ("enough", "yes")):
        if (verdict := summary.verdicts.get(key)) and verdict.answer != fine:
            yield f"{QUESTIONS[key]} {str(verdict)[0].upper()}{str(verdict)[1:]}."
    yield from summary.notes
    if aside := [image.result.name for image in sample.images if image.set_aside]:
        more = f" and {len(aside) - 5} more" if len(aside) > 5 else ""
        yield f"Left out by the user: {', '.join(aside[:5])}{more}."
