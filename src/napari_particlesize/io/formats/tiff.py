"""TIFF: which pages are pictures, and how their pixels are laid out."""

import math
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from tifffile import PHOTOMETRIC, TIFF, TiffFile, TiffFrame, TiffPage, TiffPageSeries

from napari_particlesize.core.limits import LARGEST_SIDE, check_frames, check_pixels
from napari_particlesize.io.formats import tiff_vendors
from napari_particlesize.io.formats.companions import companion_header
from napari_particlesize.io.formats.dataset import (
    Dataset,
    Refused,
    check_size,
    check_whole,
    load,
    packed_offsets,
    raw_frames,
)
from napari_particlesize.io.formats.header import DAMAGED_XML, Header
from napari_particlesize.io.formats.palette import apply_palette


@dataclass(frozen=True, eq=False)
class _Look:
    """How stored samples become the picture that other viewers show."""

    photometric: int
    planar: bool
    bits: int
    palette: np.ndarray | None

    def __call__(self, read: Callable[[int], np.ndarray], pages: Sequence[int], index: int) -> np.ndarray:
        pixels = read(pages[index])
        pixels = np.moveaxis(pixels, 0, -1) if self.planar else pixels
        pixels = pixels.view(np.uint8) if pixels.dtype == bool else pixels
        if self.palette is not None:
            return apply_palette(pixels, self.palette)
        if self.photometric == PHOTOMETRIC.SEPARATED and pixels.shape[2:] == (4,):
            light = 1 - pixels / np.float32(2**self.bits - 1)
            return light[..., :3] * light[..., 3:]
        if pixels.ndim == 3:
            pixels = pixels[..., 0] if pixels.shape[2] < 3 else pixels[..., :4]
        if self.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
            return 2**self.bits - 1 - pixels
        return pixels


def datasets(path: Path) -> list[Dataset]:
    # Each file stands for itself, even where its OME header names others.
    with TiffFile(path, _multifile=False) as file:
        _check_pages(path, file)
        full = [series for series in file.series if not series.keyframe.is_reduced] or file.series
        # Programs that append page by page make each one a series.
        alike = len({(series.shape, series.dtype, len(series)) for series in full}) == 1
        if alike and len(full) > 1 and len(full[0]) == 1 and not file.is_ome:
            pages, first = [series.keyframe for series in full], full[0].keyframe
            full = [TiffPageSeries(pages, (len(pages), *first.shape), first.dtype, f"I{first.axes}")]
        found = [dataset for series in full for dataset in _series(path, file, series)]
    # Beside a calibrated picture, one without a scale is a preview or an overlay.
    found = [dataset for dataset in found if dataset.header.has_scale or dataset.header.reciprocal] or found
    return sorted(found, key=lambda dataset: -math.prod(dataset.data.shape[: -1 if dataset.rgb else None]))


def _check_pages(path: Path, file: TiffFile) -> None:
    """Refuse a file that has lost pages or tags, which tifffile would pass over."""
    if not file.pages:
        raise Refused(f"{path.name} is truncated before its first page: copy it again.")
    first = file.pages.first
    _check_page(path, first)
    # tifffile makes a list as long as the number of frames that a description claims.
    check_frames(path.name, _claimed_frames(first.description))
    if first.is_imagej and first.is_final:
        check_whole(path, first.dataoffsets[0] + first.nbytes * (file.imagej_metadata or {}).get("images", 1))
    handle, layout = file.filehandle, file.tiff
    handle.seek(file.pages.next_page_offset or 0)
    check_whole(path, struct.unpack(layout.offsetformat, handle.read(layout.offsetsize))[0] + 2)
    # Vendors' tags often come last, and tifffile drops a tag that the file's end cuts short.
    handle.seek(first.offset)
    (tags,) = struct.unpack(layout.tagnoformat, handle.read(layout.tagnosize))
    if tags > len(first.tags):
        for _, kind, count, value in struct.iter_unpack(
            layout.tagheaderformat, handle.read(tags * layout.tagsize)
        ):
            if (size := count * struct.calcsize(TIFF.DATA_FORMATS.get(kind, ""))) > layout.offsetsize:
                check_whole(path, struct.unpack(layout.offsetformat, value)[0] + size)


def _check_page(path: Path, page: TiffPage) -> None:
    check_size(path, page.imagelength, page.imagewidth)
    check_pixels(path.name, page.tilelength, page.tilewidth)
    if page.size > 4 * LARGEST_SIDE**2:
        raise Refused(f"{path.name} claims more values a pixel than the limit allows: export one channel.")


def _check_segments(path: Path, page: TiffPage | TiffFrame) -> None:
    """Refuse strips or tiles that are missing, which tifffile would fill with black."""
    if len(page.dataoffsets) < math.prod(page.chunked):
        raise Refused(f"{path.name} holds fewer pixels than it claims: copy it again.")
    check_whole(path, max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))))


def _claimed_frames(description: str) -> int:
    """Return the most frames that an ImageJ or OME description gives one of its images."""
    counts = re.findall(r'(?:\bimages=|PlaneCount=")(\d{1,20})', description)
    grids = (
        re.findall(r'Size[ZT]="(\d{1,20})', tag) for tag in re.findall(r"<[\w:]*Pixels [^>]*", description)
    )
    channels = re.findall(r'SizeC="(\d{1,20})', description)
    return max([1, *map(int, counts + channels), *(math.prod(map(int, grid)) for grid in grids)])


def _series(path: Path, file: TiffFile, series: TiffPageSeries) -> Iterator[Dataset]:
    key = series.keyframe
    _check_page(path, key)
    if key.dtype is None or key.dtype.kind == "c" or key.imagedepth > 1:
        return
    planar = key.axes == "SYX"
    if series.dataoffset is not None and key.is_final and not planar:
        count, dtype = series.size // key.size, key.dtype.newbyteorder(file.byteorder)
        read = raw_frames(path, packed_offsets(series.dataoffset, count, key.shape, dtype), key.shape, dtype)
    else:
        pages = [page for page in series if page is not None]
        for page in (key, pages[-1]):
            _check_segments(path, page)
        count = len(pages)
        read = (lambda _: key.asarray()) if count == 1 else partial(_page, path, [p.offset for p in pages])
    look = partial(_Look(key.photometric, planar, key.bitspersample, _palette(key)), read)
    for channel, indices, header in _channels(path, file, series, count):
        data = load(path, partial(look, indices), len(indices))
        yield Dataset(data, header, channel, rgb=data.ndim - (len(indices) > 1) == 3)


def _channels(
    path: Path, file: TiffFile, series: TiffPageSeries, count: int
) -> list[tuple[str, Sequence[int], Header]]:
    """Split a series' pages into pictures: one for each channel, or for each scale."""
    name = series.name or f"page {series.keyframe.index + 1}"
    header = _header(path, series.keyframe)
    if series.kind == "ome":
        described = tiff_vendors.ome(file.pages.first, file.series.index(series))
        header = described if described and described.has_scale else header
    grid = [size for size, axis in zip(series.shape, series.axes, strict=False) if axis not in "YXS"]
    # Given a plain stack, tifffile labels its frames as channels, and signs as ImageJ 1.11a.
    mislabelled = len(grid) == 1 and (count > 4 or series.keyframe.description.startswith("ImageJ=1.11a"))
    if "C" in series.axes and math.prod(grid) == count and not mislabelled:
        by_channel = np.moveaxis(np.arange(count).reshape(grid), series.axes.index("C"), 0)
        return [(f"channel {n}", pages.ravel().tolist(), header) for n, pages in enumerate(by_channel, 1)]
    if header.has_scale and count > 1 and series.kind not in ("imagej", "ome") and len(series) == count:
        headers = [header, *(_vendor_header(page.aspage()) or header for page in list(series)[1:] if page)]
        if len({f"{other.x_nm or 0:.3g}" for other in headers}) > 1:
            return [(f"page {n + 1}", [n], other) for n, other in enumerate(headers)]
    return [(name, range(count), header)]


def _header(path: Path, page: TiffPage) -> Header:
    own, beside = _vendor_header(page), companion_header(path)
    if own and (own.has_scale or own.reciprocal):
        # A tag that repeats the text file's pixel size holds for the width that the text file gives.
        if beside and own.x_nm and math.isclose(own.x_nm, beside.x_nm or 0, rel_tol=1e-3) and not own.columns:
            return replace(own, columns=beside.columns, imaged_rows=own.imaged_rows or beside.imaged_rows)
        return own
    return beside or own or tiff_vendors.resolution_hint(page)


def _vendor_header(page: TiffPage) -> Header | None:
    headers: list[Header] = []
    for vendor in tiff_vendors.VENDORS:
        try:
            headers += filter(None, [vendor(page)])
        except ParseError:  # The pixels are still good.
            headers.append(DAMAGED_XML)
    return max(headers, key=lambda header: header.has_scale or header.reciprocal, default=None)


def _palette(page: TiffPage) -> Any:
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
        return None
    colours = page.colormap.T
    if page.is_imagej and np.ptp(colours, axis=1).any():  # A false-colour table over measured values.
        return None
    if page.bitspersample > 8:
        return colours
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def _page(path: Path, offsets: Sequence[int], index: int) -> np.ndarray:
    """Decode one page, going straight to it: walking the chain would make a stack take quadratic time."""
    with TiffFile(path) as file:
        file.filehandle.seek(offsets[index])
        _check_page(path, page := TiffPage(file, index))
        _check_segments(path, page)
        return page.asarray()
