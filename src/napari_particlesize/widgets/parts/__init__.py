"""Qt widgets and helpers that know nothing of images or docks."""
