"""From a request to a proved patch: the steps that the commands are made of."""
