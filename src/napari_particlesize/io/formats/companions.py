"""Headers in plain text or XML, as microscopes write them beside a picture or into one of its tags."""

import codecs
import re
from pathlib import Path
from xml.etree import ElementTree

from napari_particlesize.io.formats.header import Header, is_reciprocal, nanometres, number, tilt

_HITACHI_KEYS = {"instructname", "datasize", "micronmarker", "magnification", "acceleratingvoltage"}
HITACHI_SECTION = re.compile(r"(?i)\[[ST]emImageFile]")


def companion_header(path: Path) -> Header | None:
    """Read the text file that belongs to a picture, if a microscope wrote one."""
    tescan_name = f"{path.stem}-{path.suffix[1:].lower()}.hdr"
    for name in (f"{path.stem}.txt", f"{path.stem}.TXT", tescan_name):
        if (companion := path.with_name(name)).is_file():
            with companion.open("rb") as file:
                raw = file.read(1 << 20)
            text = raw.decode("utf-16" if raw.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig", "replace")
            for vendor in (hitachi, jeol, tescan):
                if header := vendor(text, name):
                    return header
    return None


def hitachi(text: str, place: str) -> Header | None:
    fields = _assignments(text)
    if "pixelsize" not in fields or not (HITACHI_SECTION.search(text) or fields.keys() & _HITACHI_KEYS):
        return None
    columns, _, rows = fields.get("datasize", "").lower().partition("x")
    size = number(fields["pixelsize"])
    return Header(
        f"Hitachi PixelSize in {place}",
        size,
        size,
        reciprocal="diff" in f"{fields.get('operationmode')} {fields.get('submode')}".lower(),
        columns=number(columns),
        imaged_rows=number(rows),
        instrument=fields.get("instructname") or fields.get("instrumentname"),
        detector=fields.get("signalname"),
        kilovolts=number(fields.get("acceleratingvoltage"), 1e-3),
        magnification=number(fields.get("magnification")),
        tilt_degrees=tilt(fields.get("stagepositiont")),
    )


def jeol(text: str, place: str) -> Header | None:
    pairs = re.findall(r"(?<![^\r\n])[ \t]*\$+(\w+)[ \t]+([^\r\n]*)", text)
    fields = {key.upper(): value.strip() for key, value in pairs}
    if not fields.keys() & {"CM_FORMAT", "SM_MICRON_BAR"}:
        return None
    # A µ in a Windows code page arrives as the replacement character.
    marker = re.sub("\ufffd+", "µ", fields.get("SM_MICRON_MARKER", ""))
    length, pixels = nanometres(marker, marker.lstrip("0123456789., ")), number(fields.get("SM_MICRON_BAR"))
    size = length / pixels if length and pixels else None
    columns, _, rows = fields.get("CM_FULL_SIZE", "").partition(" ")
    return Header(
        f"JEOL micron bar in {place}",
        size,
        size,
        columns=number(columns),
        imaged_rows=number(rows),
        instrument=fields.get("CM_INSTRUMENT"),
        detector=fields.get("CM_SIGNAL"),
        kilovolts=number(fields.get("CM_ACCEL_VOLT")),
        magnification=number(fields.get("CM_MAG")),
    )


def tescan(text: str, place: str, *, rows: int = 0) -> Header | None:
    fields = _assignments(text)
    if "pixelsizex" not in fields:
        return None
    strip = number(fields.get("imagestripsize"))
    return Header(
        f"Tescan PixelSizeX in {place}",
        number(fields.get("pixelsizey", fields["pixelsizex"]), 1e9),
        number(fields["pixelsizex"], 1e9),
        imaged_rows=rows - strip if strip else None,
        instrument=fields.get("device"),
        detector=fields.get("detector"),
        kilovolts=number(fields.get("hv"), 1e-3),
        magnification=number(fields.get("magnification")),
        tilt_degrees=tilt(fields.get("stagetilt")),
        tilt_corrected=bool(number(fields.get("tiltcorrection"))),
    )


def thermo_xml(text: str, *, rows: int) -> Header | None:
    """Thermo Fisher's newer programs, and its Phenom desktop microscopes, describe a picture in XML."""
    root = ElementTree.fromstring(text)
    for places in (("{*}PixelSize/{*}Y", "{*}PixelSize/{*}X"), ("{*}pixelHeight", "{*}pixelWidth")):
        y, x = (root.find(f".//{place}") for place in places)
        if x is not None and x.get("unitPrefixPower", "1") == "1":
            y, strip = x if y is None else y, number(xml_text(root, "databarHeight"))
            return Header(
                "Thermo Fisher pixel size",
                nanometres(y.text, y.get("unit")),
                nanometres(x.text, x.get("unit")),
                reciprocal=is_reciprocal(x.get("unit")),
                columns=number(xml_text(root, "BinaryResult/ImageSize/X")),
                imaged_rows=rows - strip if strip else number(xml_text(root, "BinaryResult/ImageSize/Y")),
            )
    return None


def xml_text(root: ElementTree.Element, place: str) -> str | None:
    """Return the text at a path such as `ImageSize/X`, at any depth and in any namespace."""
    return root.findtext(".//{*}" + place.replace("/", "/{*}"))


def _assignments(text: str) -> dict[str, str]:
    """Return the values by key, in lower case and without spaces: `DataSize` is also spelt `Data size`."""
    pairs = re.findall(r"\b([A-Za-z][\w ]{1,40})\t*=([^\r\n\0]*)", text)
    return {key.lower().replace(" ", ""): value.strip() for key, value in pairs}
