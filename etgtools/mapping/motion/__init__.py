"""How the camera moves from frame to frame."""
