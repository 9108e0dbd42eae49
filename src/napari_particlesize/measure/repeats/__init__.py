"""Recognising a particle that several pictures show: copies, overlapping fields and the frames of a film.

Only the particles' positions and sizes are used, so the images need not be at hand.
"""
