"""From matched points to where any ray lies on the picture."""
