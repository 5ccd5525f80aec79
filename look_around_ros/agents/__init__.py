"""Agents, baseline policies and checkpoints. Nothing here imports a world."""
