"""A second, closer look at the very spots where the gaze rests."""
