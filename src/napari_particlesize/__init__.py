"""Particle sizes from electron micrographs. The functions for scripts are in `napari_particlesize.api`."""

import os

# onnxruntime, which reads scale bars, and the hub client both report usage unless told not to before import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
