"""Transmission images of agglomerates whose primary particles are known exactly."""
