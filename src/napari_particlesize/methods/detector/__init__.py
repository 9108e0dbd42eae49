"""Find particles with the network that ships with the plugin."""

from napari_particlesize.methods.detector.find import DETECTION_LIMIT_PX, detect

__all__ = ["DETECTION_LIMIT_PX", "detect"]
