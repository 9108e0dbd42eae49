"""One description of each step's settings, for the docks, the command line and the recipe."""
