"""Joins the frames of a scene: their poses, their colours and the seams between them."""
