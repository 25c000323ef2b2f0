"""A panorama from scene videos or photographs that were taken from one spot."""

from etgtools.stitching.panorama import StitchedPanorama, stitch_panorama

__all__ = ["StitchedPanorama", "stitch_panorama"]
