"""One module or folder for each dock."""
