"""Lenses, the sphere and spaces of poses. docs/conventions.md defines the frames."""
