"""Scores of fixations against masks, maps, regions and one another. Import from the modules."""
