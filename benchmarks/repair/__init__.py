"""How often `regreen fix` is right, on real packages with seeded faults."""
