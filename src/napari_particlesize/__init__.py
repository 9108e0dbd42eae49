"""Particle sizes from electron micrographs."""
