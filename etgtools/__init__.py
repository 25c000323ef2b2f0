"""Recordings, files and people: from eye-tracking glasses to a study's report."""
