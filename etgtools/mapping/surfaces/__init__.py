"""Split a frame into the surfaces that it shares with the picture, each at its own depth."""
