"""Tools that belong to no one language."""
