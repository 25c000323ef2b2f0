"""Mapped recordings in the formats that other tools read."""

from etgtools.exports.bids import bids_stems, write_bids_description, write_bids_recording
from etgtools.exports.pupil import reference_mapper_tables

__all__ = ["bids_stems", "reference_mapper_tables", "write_bids_description", "write_bids_recording"]
