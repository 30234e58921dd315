"""What a model or an agent is shown, and what it may ask to see."""
