"""Cached jobs on worker processes, and a folder to publish their files in. It knows nothing of gaze."""
