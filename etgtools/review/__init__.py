"""Corrections, and the page that makes them."""
