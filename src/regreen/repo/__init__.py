"""Source as immutable git trees, and the patches between them."""
