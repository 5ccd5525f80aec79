"""Training and evaluation, shared by every agent."""
