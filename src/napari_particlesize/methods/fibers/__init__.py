"""Fibres, after "Pulp Particle Classification Based on Optical Fiber Analysis and Machine Learning Techniques"."""
