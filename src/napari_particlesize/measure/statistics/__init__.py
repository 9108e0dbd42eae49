"""From measured particles to a size distribution with its uncertainty."""
