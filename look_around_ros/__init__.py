"""Understand a whole scene from a few well-chosen glimpses."""
