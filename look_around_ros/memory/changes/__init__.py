"""What differs between a frame and earlier ones, apart from light, noise and viewpoint."""
