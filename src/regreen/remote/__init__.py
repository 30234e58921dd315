"""A forge's run in; a comment or a pull request out."""
