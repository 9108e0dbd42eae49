"""The Overlapping dock."""
