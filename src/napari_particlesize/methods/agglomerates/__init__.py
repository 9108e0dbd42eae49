"""Primary particles inside agglomerates: `primaries` outlines each one, and `ann` is the paper's method."""
