"""Scenes that give glimpses, and the files that they come from."""
