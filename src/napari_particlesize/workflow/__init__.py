"""One image from start to end, its edits, batches and the result folder."""
