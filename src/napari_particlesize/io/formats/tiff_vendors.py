"""Where each program puts the pixel size in a TIFF. To add one, write a function and list it in VENDORS."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT, TiffPage

from napari_particlesize.core.calibration import nm_per_unit
from napari_particlesize.io.formats import companions, tia
from napari_particlesize.io.formats.header import Header, is_reciprocal, nanometres, number, tilt

_FINEST_PRINT_NM = 2500
"""10,000 dpi: a larger pixel in inches or centimetres is a setting for printing."""
_RESOLUTION_UNIT_NM: dict[int, float] = {RESUNIT.CENTIMETER: 1e7, RESUNIT.INCH: 25.4e6}


def fei(page: TiffPage) -> Header | None:
    fields = page.tags.valueof(34682) or page.tags.valueof(34680)
    if not isinstance(fields, dict) or not fields:
        return None
    scan, image, beam, stage = (fields.get(name, {}) for name in ("Scan", "Image", "Beam", "Stage"))
    column = fields.get(beam.get("Beam"), {})
    columns, rows = number(image.get("ResolutionX")), number(image.get("ResolutionY"))
    width, canvas = number(column.get("HFW")), number(image.get("MagCanvasRealWidth"))
    x_nm = number(scan.get("PixelWidth"), 1e9) or (width * 1e9 / columns if width and columns else None)
    return Header(
        "FEI PixelWidth",
        number(scan.get("PixelHeight"), 1e9) or x_nm,
        x_nm,
        columns=columns,
        imaged_rows=rows,
        instrument=fields.get("System", {}).get("SystemType"),
        detector=fields.get("Detectors", {}).get("Name"),
        kilovolts=number(beam.get("HV"), 1e-3),
        magnification=canvas / width if canvas and width else None,
        tilt_degrees=tilt(stage.get("StageT"), stage.get("StageTb"), radians=True),
        tilt_corrected=column.get("TiltCorrectionIsOn") == "yes",
    )


def thermo_xml(page: TiffPage) -> Header | None:
    text = page.tags.valueof(34683)
    if not isinstance(text, str) or not text.lstrip("\ufeff").startswith("<"):
        return None
    return companions.thermo_xml(text, rows=page.imagelength)


def tia_export(page: TiffPage) -> Header | None:
    """TIA keeps the specimen's scale in private copies of the resolution tags."""
    if 65450 not in page.tags:
        return None
    # tifffile takes the XML in this tag for an SEM's header, and returns none of it.
    mode = re.search(rb"<Label>Mode</Label>\s*<Value>([^<]*)", _raw(page, 34682))
    return Header(
        "TIA resolution tags",
        *_pitch(page, _RESOLUTION_UNIT_NM.get(page.tags.valueof(65452)), tags=(65450, 65451)),
        reciprocal=tia.is_diffraction(mode[1].decode("latin-1") if mode else ""),
    )


def amt(page: TiffPage) -> Header | None:
    """AMT cameras count pixels a unit, in lines that some programs have run together."""
    number_of = r"pixCal=([\d.,]+)\W*?"
    match = re.search(rf"X{number_of}Y{number_of}Unit=([^\s.#\0]*)", page.description)
    if not match:
        return None
    x, y, unit = number(match[1]), number(match[2]), nm_per_unit(match[3])
    return Header(
        "AMT calibration",
        unit / y if unit and y else None,
        unit / x if unit and x else None,
        reciprocal=is_reciprocal(match[3]) or "Diffraction" in page.description.splitlines(),
    )


def zeiss(page: TiffPage) -> Header | None:
    fields = page.tags.valueof(34118)
    if not isinstance(fields, dict):
        return None

    def value(key: str) -> Any:
        return fields.get(key, (None, None))[1]

    def length(key: str) -> float | None:
        return nanometres(*fields[key][1:]) if len(fields.get(key, ())) == 3 else None

    # The unnamed numbers at the top repeat Pixel Size with more digits. Both refer to a width of 1024.
    unnamed = (*fields.get("", ()), *[None] * 5)
    nominal, width = length("ap_pixel_size"), length("ap_width")
    precise = number(unnamed[3], 1e9 * 1024 / page.imagewidth)
    size, origin = length("ap_image_pixel_size"), "Zeiss Image Pixel Size"
    columns = number(value("dp_image_store")) or (width / size if width and size else None)
    if not size:
        width = width or (nominal * 1024 if nominal else None)
        size, origin = width / page.imagewidth if width else precise, "Zeiss field width"
    if size and precise and abs(precise / size - 1) < 1e-3:
        size = precise
    return Header(
        origin,
        size,
        size,
        columns=columns,
        instrument=value("dp_sem") or value("sv_serial_number"),
        detector=value("dp_detector_channel"),
        kilovolts=number(value("ap_actualkv")),
        magnification=number(value("ap_mag"), 1e3 if "K" in str(value("ap_mag")) else 1),
        tilt_degrees=tilt(value("ap_stage_at_t")),
        tilt_corrected=value("dp_tilt_correction") is True,
    )


def tescan(page: TiffPage) -> Header | None:
    block = page.tags.valueof(50431, "")
    text = block.decode("latin-1") if isinstance(block, bytes) else str(block)
    return companions.tescan(text, "the TIFF", rows=page.imagelength)


def hitachi(page: TiffPage) -> Header | None:
    if companions.HITACHI_SECTION.search(page.description):
        return companions.hitachi(page.description, "the TIFF")
    block = page.tags.valueof(40092, "")
    text = block if isinstance(block, str) else bytes(block).decode("utf-16-le", "replace")
    return companions.hitachi(f"[SemImageFile]\n{text}", "the TIFF")


def tvips(page: TiffPage) -> Header | None:
    fields = page.tags.valueof(37706)
    if not isinstance(fields, dict):
        return None
    return Header(
        "TVIPS PixelSize",
        number(fields.get("PixelSizeY")),
        number(fields.get("PixelSizeX")),
        reciprocal=fields.get("TemMode") == 3,
        instrument=fields.get("TemType"),
        detector=fields.get("CameraType"),
        kilovolts=number(fields.get("TemHighTension"), 1e-3),
        magnification=number(fields.get("TemMagnification")),
        tilt_degrees=tilt(*fields.get("TemStagePosition", [None] * 5)[3:5]),
    )


def olympus(page: TiffPage) -> Header | None:
    fields = page.tags.valueof(33560)
    if not isinstance(fields, dict):
        return None
    y, x = (number(fields.get(f"pixelsize{axis}")) or 1 for axis in "yx")
    return Header(
        "Olympus SIS pixel size",
        y * 1e9,
        x * 1e9 if x < 1e-3 else None,
        reciprocal=x > 1e3,
        detector=fields.get("cameraname"),
        magnification=number(fields.get("magnification")),
    )


def jeol(page: TiffPage) -> Header | None:
    if "<TemReporter" not in page.description:
        return None
    root = ElementTree.fromstring(re.sub(r"[\x00-\x08]", "", page.description).strip())
    return _jeol_reporter2(root) if root.tag.endswith("TemReporter2") else _jeol_sightx(page, root)


def _jeol_reporter2(root: ElementTree.Element) -> Header:
    field = partial(companions.xml_text, root)
    kind = field("MeasurementUnitType")
    size = number(field("LengthPerPixel")) if kind in ("UnitType_Length", "UnitType_Scanning") else None
    return Header(
        "JEOL LengthPerPixel",
        size,
        size,
        reciprocal=kind == "UnitType_Diffraction",
        columns=number(field("ImageDataInformation/ImageSize/width")),
        imaged_rows=number(field("ImageDataInformation/ImageSize/height")),
        detector=field("DetectorKind"),
        magnification=number(field("MeasurementReporter/SelectorValue")),
    )


def _jeol_sightx(page: TiffPage, root: ElementTree.Element) -> Header:
    field = root.findtext
    mode = field("ImageFormingSystem/ModeString", "") if field("Eos/EosMode") == "eosTEM" else ""
    magnification = number(field("ImageFormingSystem/SelectorValue")) if "MAG" in mode.upper() else None
    # The resolution tags hold the camera's own pixel pitch.
    unit = 1e7 if page.resolutionunit == RESUNIT.CENTIMETER else 25.4e6
    return Header(
        "JEOL SightX camera pitch over nominal magnification",
        *_pitch(page, unit / magnification if magnification else None),
        reciprocal="DIFF" in mode,
        instrument=field("Instruments"),
        kilovolts=number(field("ElectronGun/AccelerationVoltage"), 1e-3),
        magnification=magnification,
        tilt_degrees=tilt(field("GonioStage/StagePosition/TX"), field("GonioStage/StagePosition/TY")),
    )


def digital_micrograph(page: TiffPage) -> Header | None:
    tag = page.tags.valueof
    if 65009 not in page.tags:
        return None
    return Header(
        "DigitalMicrograph calibration",
        nanometres(tag(65010), tag(65004)),
        nanometres(tag(65009), tag(65003)),
        reciprocal=is_reciprocal(tag(65003)),
    )


def ome(page: TiffPage, image: int = 0) -> Header | None:
    if not page.is_ome:
        return None
    images = ElementTree.fromstring(page.description).findall("{*}Image/{*}Pixels")
    fields = images[image].attrib if image < len(images) else {}
    y_nm, x_nm = (
        nanometres(fields.get(f"PhysicalSize{axis}"), fields.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "YX"
    )
    return Header("OME PhysicalSize", y_nm or x_nm, x_nm)


def imagej(page: TiffPage) -> Header | None:
    if not page.is_imagej:
        return None
    text = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda match: chr(int(match[1], 16)), page.imagej_description or "")
    fields = dict(re.findall(r"(?m)^(\w+)=(.*?)\s*$", text))
    if "pixel_width_nm" in fields:  # Our own files: the resolution tags are only fractions.
        return Header(
            "saved with the image", number(fields["pixel_height_nm"]), number(fields["pixel_width_nm"])
        )
    unit = fields.get("unit", "")
    y_unit, x_unit = (
        25.4e6 if name.startswith("inch") else nm_per_unit(name) for name in (fields.get("yunit", unit), unit)
    )
    y_nm, x_nm = _pitch(page, y_unit)[0], _pitch(page, x_unit)[1]
    # ImageJ turns the dpi of any file that it opens into a scale in inches or centimetres.
    if x_unit and x_nm and x_unit >= 1e7 and x_nm > _FINEST_PRINT_NM:
        return Header()
    return Header("ImageJ scale", y_nm, x_nm, reciprocal=is_reciprocal(unit))


VENDORS: tuple[Callable[[TiffPage], Header | None], ...] = (
    fei,
    thermo_xml,
    tia_export,
    amt,
    zeiss,
    tescan,
    hitachi,
    tvips,
    olympus,
    jeol,
    imagej,
    digital_micrograph,
    ome,
)


def resolution_hint(page: TiffPage) -> Header:
    """Mention a resolution tag too fine for any printer. It is never used, as nothing says what it is."""
    size = _pitch(page, _RESOLUTION_UNIT_NM.get(page.resolutionunit))[1]
    if size is None or size > _FINEST_PRINT_NM:
        return Header()
    return Header(
        note=f"The resolution tag would mean {size:.5g} nm/px and is not used: type it if it is true."
    )


def _raw(page: TiffPage, code: int) -> bytes:
    if (tag := page.tags.get(code)) is None:
        return b""
    page.parent.filehandle.seek(tag.valueoffset)
    return page.parent.filehandle.read(tag.valuebytecount)


def _pitch(
    page: TiffPage, unit_nm: float | None, tags: tuple[int, int] = (282, 283)
) -> tuple[float | None, float | None]:
    """Return (y, x) nanometres a pixel from the resolution tags, which count pixels a unit."""
    x = page.tags.valueof(tags[0], (0, 1))
    y = page.tags.valueof(tags[1], x)
    if not (unit_nm and x[0] and y[0]):
        return None, None
    return unit_nm * y[1] / y[0], unit_nm * x[1] / x[0]
