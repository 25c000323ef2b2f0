"""Gaze exports, scene video and its camera."""
