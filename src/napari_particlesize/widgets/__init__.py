"""The window. Imports point down: launch, docks, panels, window, layers, parts, state."""
