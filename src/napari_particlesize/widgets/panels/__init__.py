"""The base of every dock, and the panels and actions that several docks share."""
