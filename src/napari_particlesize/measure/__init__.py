"""Edges, descriptors, statistics and scores."""
