"""Scale bars of known length in many styles, drawn on made-up micrographs, for tests and benchmarks."""

import io
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

STYLES = ("solid", "outlined", "hollow", "end ticks", "ruler", "tick row", "gap", "beside")
LABELS = {
    "500 pm": 0.5,
    "5 Å": 0.5,
    "20 Å": 2,
    "1 nm": 1,
    "2.5 nm": 2.5,
    "10nm": 10,
    "50 nm": 50,
    "100 nm": 100,
    "200 nm": 200,
    "0.2 µm": 200,
    "0,5 µm": 500,
    "1 um": 1e3,
    "1.00µm": 1e3,
    "30 µm": 3e4,
    "1 mm": 1e6,
}
FONTS = sorted(
    path
    for pattern in ("DejaVuS*.ttf", "STIXGeneral*.ttf")
    for path in Path(matplotlib.get_data_path(), "fonts", "ttf").glob(pattern)
    if "Display" not in path.name
)


@dataclass(frozen=True)
class Drawn:
    pixels: np.ndarray
    length_px: int
    length_nm: float | None
    description: str


def specimen(rng: np.random.Generator, shape: tuple[int, int], ground: int) -> np.ndarray:
    """Return noisy discs on a grey `ground`."""
    image = Image.new("L", shape[::-1], ground)
    for x, y, size in rng.random((40, 3)) * (shape[1], shape[0], 0.04 * shape[0]):
        ImageDraw.Draw(image).circle((x, y), size + 3, fill=ground + (60 if ground < 128 else -70))
    smooth = ndimage.uniform_filter(np.asarray(image, np.float32), 3)
    return np.clip(smooth + rng.normal(0, rng.uniform(2, 14), shape), 0, 255).astype(np.uint8)


def draw_bar(seed: int, *, style=None, text=None, fonts=FONTS, side=None) -> Drawn:
    """Draw a bar with a random corner, colour, font, backing and file quality."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    style, text, side = (
        style or pick(STYLES),
        text or pick(list(LABELS)),
        side or pick((512, 512, 768, 1024, 2048)),
    )
    rows, columns = side, int(side * pick((1, 1.25)))
    dark = rng.random() < 0.5
    image = Image.fromarray(specimen(rng, (rows, columns), 60 if dark else 180)).convert("RGB")
    pen = ImageDraw.Draw(image)
    ink, paper = ("white", "black") if dark else ("black", "white")
    ink = pick((ink, ink, ink, "red", "yellow" if dark else "blue"))
    size = max(12, round(side * rng.uniform(0.02, 0.06)))
    font = ImageFont.truetype(font_file := pick(fonts), size)
    text_width = round(pen.textlength(text, font))
    length = round(side * rng.uniform(0.1, 0.35))
    length = max(length, text_width + 5 * size) if style == "gap" else max(length, 80 * (style == "tick row"))
    width = length + size + text_width if style == "beside" else max(length, text_width)
    margin, backing = round(side * rng.uniform(0.03, 0.06)), pick(("none", "none", "panel", "data bar"))
    left = pick((margin, columns - margin - width))
    top = rows - margin - 2 * size if backing == "data bar" or rng.random() < 0.75 else margin
    if backing == "panel":
        pen.rectangle((left - size // 2, top - size // 3, left + width + size // 2, top + 2.3 * size), paper)
    elif backing == "data bar":
        pen.rectangle((0, top - size // 2, columns, rows), paper)
        x, anchor = (columns - margin, "ra") if left == margin else (margin, "la")
        if width + pen.textlength("15 kV  WD 10 mm", font) + 2 * margin + 2 * size < columns:
            pen.text((x, top), "15 kV  WD 10 mm", ink, font, anchor)

    above = rng.random() < 0.7
    x0 = left if style == "beside" else left + (width - length) // 2
    x1, y = x0 + length, top + round(size * (1 if style in ("gap", "beside") else 1.6 if above else 0.3))
    thick, line, tick = max(3, round(size * rng.uniform(0.12, 0.4))), max(1, size // 12), max(4, size // 4)

    def block(x, y, width, height, colour=ink):
        pen.rectangle((x, y, x + width - 1, y + height - 1), colour)

    if style in ("solid", "beside", "outlined", "hollow"):
        if style in ("outlined", "hollow"):
            thick += 2
            block(
                x0 - line,
                y - line,
                length + 2 * line,
                thick + 2 * line,
                paper if style == "outlined" else ink,
            )
        block(x0, y, length, thick, paper if style == "hollow" else ink)
    else:
        if style == "gap":
            half = (length - text_width - size) // 2
            block(x0, y, half, line), block(x1 - half, y, half, line)
        elif style != "tick row":
            block(x0, y, length, line)
        for x in np.linspace(x0, x1, {"ruler": 6, "tick row": 11}.get(style, 2)):
            block(round(x) - line // 2, y - tick, line, tick + line if style == "ruler" else 2 * tick + line)
    if style == "beside":
        pen.text((x1 + size // 2, y + thick / 2), text, ink, font, "lm")
    else:
        middle = y if style == "gap" else top + size * (0.6 if above else 1.45)
        pen.text((left + width / 2, middle), text, ink, font, "mm")

    quality = pick((None, None, 90, 75))
    if quality:
        image.save(file := io.BytesIO(), "JPEG", quality=quality)
        image = Image.open(file)
    pixels = np.asarray(image.convert("L") if ink in ("white", "black") else image)
    facts = f"{style}, {text}, {ink} on {backing}, {Path(font_file).stem} {size}, {side} px, JPEG {quality}"
    return Drawn(pixels, length, LABELS.get(text), facts)
