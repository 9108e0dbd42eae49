"""ImageJ's regions of interest. There a pixel's corner is at whole numbers; here its centre is."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi, roiread, roiwrite

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.files import replacing, unpacked_size
from napari_particlesize.core.limits import check_table_bytes
from napari_particlesize.core.particles import Particles

_MOVE, _LINE, _CLOSE = 0, 1, 4


def write_rois(particles: Particles, path: Path | str, *, stack: bool = False) -> None:
    """Write a zip for ImageJ's ROI Manager.

    Parameters
    ----------
    particles : Particles
        Each one that is not rejected becomes a sub-pixel ROI, named by its id.
    path : path
        The zip.
    stack : bool, optional
        Whether each ROI names its slice.

    Examples
    --------
    >>> api.write_rois(result.particles, "RoiSet.zip")
    """
    path = Path(path)
    rois = []
    for row in particles.table[particles.in_labels].itertuples():
        geometry = row.caliper if row.outline.is_empty else row.outline
        if geometry is not None:
            roi = _roi(shapely.transform(geometry, lambda xy: xy + 0.5))
            roi.name, roi.position = str(row.Index), row.frame + 1 if stack else 0
            rois.append(roi)
    with replacing(path) as scratch:
        roiwrite(scratch, rois, mode="w")


def read_rois(path: Path | str, *, frame: int = 0) -> Particles:
    """Read ImageJ ROIs as drawn particles, in pixels; straight lines become calipers.

    Parameters
    ----------
    path : path
        A .roi file or a zip of them. Points, angles and other open lines are refused.
    frame : int, optional
        The frame, from 0, of a region that names no slice.

    Examples
    --------
    >>> api.read_rois("RoiSet.zip").outlines
    """
    path = Path(path)
    try:
        check_table_bytes(path.name, unpacked_size(path))
        found = roiread(path)
        rois = found if isinstance(found, list) else [found]
        shapes = [_geometry(roi) for roi in rois]
    except ParticleSizeError, FileNotFoundError, PermissionError, MemoryError:
        raise
    except Exception as error:  # roifile and zipfile raise many kinds on a damaged file.
        raise ParticleSizeError(
            f"{path.name} is not an ImageJ ROI set: save it from the ROI Manager."
        ) from error
    for roi, shape in zip(rois, shapes, strict=True):
        if shape is None or not 0 < shape.length < np.inf:
            raise ParticleSizeError(
                f"'{roi.name}' in {path.name} is neither an area nor a straight line: delete it in ImageJ."
            )
    geometries = shapely.transform(np.array(shapes, dtype=object), lambda xy: xy - 0.5)
    is_line = shapely.get_dimensions(geometries) == 1
    x, y = shapely.get_coordinates(shapely.centroid(geometries)).T
    slices = np.array([max(roi.position, roi.z_position, roi.t_position) for roi in rois], np.int64)
    return Particles.from_outlines(
        np.where(is_line, shapely.Polygon(), geometries),
        x_px=x,
        y_px=y,
        caliper=np.where(is_line, geometries, np.array(None)),
        frame=np.where(slices > 0, slices - 1, frame),
        origin="drawn",
    )


def _roi(geometry: Any) -> ImagejRoi:
    left, top, right, bottom = geometry.bounds
    roi = ImagejRoi(
        left=int(left // 1), top=int(top // 1), right=-int(-right // 1), bottom=-int(-bottom // 1)
    )
    if isinstance(geometry, shapely.LineString):
        roi.roitype = ROI_TYPE.LINE
        (roi.x1, roi.y1), (roi.x2, roi.y2) = geometry.coords[0], geometry.coords[-1]
        return roi
    oriented = shapely.get_parts(shapely.orient_polygons(geometry))
    rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(oriented)]
    if len(rings) == 1:
        roi.roitype, roi.options = ROI_TYPE.POLYGON, ROI_OPTIONS.SUB_PIXEL_RESOLUTION
        roi.n_coordinates, roi.subpixel_coordinates = len(rings[0]), rings[0].astype(np.float32)
        roi.integer_coordinates = (rings[0] - (roi.left, roi.top)).round().astype(np.int32)
        return roi
    # Holes and separate parts need a composite, which is stored as a rectangle with a drawing path.
    steps = [
        np.r_[np.c_[np.where(np.arange(len(ring)), _LINE, _MOVE), ring].ravel(), _CLOSE] for ring in rings
    ]
    roi.roitype, roi.multi_coordinates = ROI_TYPE.RECT, np.concatenate(steps).astype(np.float32)
    roi.shape_roi_size = len(roi.multi_coordinates)
    return roi


def _geometry(roi: ImagejRoi) -> Any:
    if roi.composite:
        rings = [_area(points) for points in roi.coordinates(multi=True)]
        area = shapely.Polygon()
        for ring in rings:
            area = area ^ ring
        return area
    if roi.roitype == ROI_TYPE.LINE:
        return shapely.LineString([(roi.x1, roi.y1), (roi.x2, roi.y2)])
    if roi.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED):
        return _area(roi.coordinates())
    if roi.roitype not in (ROI_TYPE.RECT, ROI_TYPE.OVAL) or roi.subtype != ROI_SUBTYPE.UNDEFINED:
        return None
    whole = (roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top)
    left, top, width, height = (roi.xd, roi.yd, roi.widthd, roi.heightd) if roi.subpixelrect else whole
    if roi.roitype == ROI_TYPE.RECT:
        return shapely.box(left, top, left + width, top + height)
    circle = shapely.Point(0.5, 0.5).buffer(0.5, quad_segs=32)
    return shapely.transform(circle, lambda xy: xy * (width, height) + (left, top))


def _area(points: Any) -> Any:
    if len(points) < 3:
        return shapely.Polygon()
    return shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)
