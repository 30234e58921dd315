"""Deciding whether a green is real: by reading the patch and by running it."""
