"""One module for each kind of file. Each has `datasets(path)`, which lists the pictures in it."""

import logging

# The parsers log what they skip. What matters to a user becomes a refusal or a note instead.
for _parser in ("tifffile", "rsciio"):
    logging.getLogger(_parser).addHandler(logging.NullHandler())
