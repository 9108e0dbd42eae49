"""Microscope files, scale bars and exports."""
