"""What was seen, and where: on a sphere, as views of an object, or as patches of a photo."""
