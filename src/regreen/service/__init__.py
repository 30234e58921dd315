"""The web side: the viewer, and the service that runs regreen for a team."""
