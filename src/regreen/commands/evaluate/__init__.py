"""`regreen eval`: how good the contexts and the gate are, on a replay set or on real runs."""
