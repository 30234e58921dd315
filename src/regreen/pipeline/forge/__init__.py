"""Working with a forge: a red run in; a comment or a pull request out."""
