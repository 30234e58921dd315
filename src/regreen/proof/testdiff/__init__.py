"""Reads tests symbolically, to tell whether an edit makes them demand less."""
