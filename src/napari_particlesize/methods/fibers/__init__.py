"""Finding, measuring and classifying fibres.

"The paper" is Pulp Particle Classification Based on Optical Fiber Analysis and Machine Learning Techniques.
"""
