"""How late the gaze is against the video."""
