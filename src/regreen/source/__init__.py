"""What a tree's source says: definitions, imports, and the intent of its commits."""
