"""What regreen offers to a coding agent: hooks, short observations, fitted results."""
