"""Find the same points in a frame and in a picture."""
