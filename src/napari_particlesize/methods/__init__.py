"""Ways to find particles in an image."""
