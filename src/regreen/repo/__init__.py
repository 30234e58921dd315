"""A repository pinned at one commit."""
