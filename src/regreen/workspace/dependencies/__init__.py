"""What a tree needs installed."""
