"""Weights, devices and networks."""
