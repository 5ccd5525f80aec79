"""What matters in an episode, and when it is done."""
