"""Frames on the way: dating and placing the pictures of a head that does not stop."""
