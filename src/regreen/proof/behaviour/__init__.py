"""What a patch changes beyond what the failing check asked for, shown by running it."""
