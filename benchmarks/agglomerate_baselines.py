"""The classical methods that the paper compares with. Each returns the primaries' radii in pixels."""

import numpy as np
from scipy import ndimage
from skimage import feature, filters, morphology, segmentation, transform

RADII = np.arange(12, 47)


def prepared(image):
    """Return a smooth image of bright particles from 0 to 1, and their mask."""
    smooth = ndimage.gaussian_filter(image, 1.5)
    smooth = np.abs(smooth - np.median(np.r_[smooth[0], smooth[-1], smooth[:, 0], smooth[:, -1]]))
    smooth /= smooth.max()
    mask = morphology.remove_small_objects(smooth > 0.75 * filters.threshold_otsu(smooth), max_size=200)
    return smooth, mask


def watershed(depth, image):
    """Split the mask at the saddles of its distance map that are at least `depth` deep."""
    mask = prepared(image)[1]
    distance = ndimage.distance_transform_edt(mask)
    seeds = ndimage.label(morphology.h_maxima(distance, depth), np.ones((3, 3)))[0]
    areas = np.bincount(segmentation.watershed(-distance, seeds, mask=mask).ravel())[1:]
    return np.sqrt(areas[areas > 0] / np.pi)


def ultimate_erosion(smoothing, image):
    """Take what erosion leaves last as centres, and the depth of the erosion as radii."""
    distance = ndimage.distance_transform_edt(prepared(image)[1])
    smooth = ndimage.gaussian_filter(distance, smoothing)
    return distance[(smooth == ndimage.maximum_filter(smooth, 5)) & (distance > 8)]


def hough(votes, image):
    """Take circles of which at least the share `votes` lies on edges."""
    edges = feature.canny(prepared(image)[0], 1.5, 0.04, 0.1)
    accumulator = transform.hough_circle(edges, RADII)
    return transform.hough_circle_peaks(accumulator, RADII, 14, 14, threshold=votes, normalize=False)[3]


SETTINGS = {watershed: (0.15, 0.3, 0.6), ultimate_erosion: (0.5, 1.0, 2.0), hough: (0.26, 0.32, 0.38)}
"""The values from which each method's parameter is tuned."""
