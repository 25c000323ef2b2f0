"""The fixation table, which people and simulated observers share: its columns and its statuses."""

POSITION_COLUMNS = ["pano_x", "pano_y"]
SIZE_COLUMNS = ["pano_width_px", "pano_height_px"]  # Optional: the picture that the positions are on.
LABEL_COLUMNS = ["recording", "participant", "location", "task"]
# What a fixation table can say about gaze. Any other column is free text, or the user's own.
FIXATION_COLUMNS = [
    *("recording", "participant", "location", "task", "condition", "trial", "target", "region", "label"),
    *("start_ms", "end_ms", "duration_ms", "trial_start_ms", "trial_end_ms", "response_ms", "video_time_ms"),
    *("pano_x", "pano_y", "x_px", "y_px", "status", "error_deg", "after_gap", "correction"),
    *("pupil_mm", "pupil_px", "blinks", "head_turn_deg", "saccade_head_deg", "saccade_eye_deg"),
    *("fixation_number", "saccade_deg", "saccade_bearing_rad"),
]
OVERALL = "overall"  # In place of a location: all of them together.

MATCHED = "matched"  # Located by its own frames.
BRIDGED = "bridged"  # Carried from located frames by the head's tracked motion.
CORRECTED = "corrected"  # Placed by a reviewer.
OUTSIDE = "outside"  # Known to lie off the picture.
OCCLUDED = "occluded"  # On something that the picture does not show there, such as a passer-by.
NOT_LOCATED = "not_located"

MAPPED_STATUSES = (MATCHED, BRIDGED)
UNMAPPED_STATUSES = (OUTSIDE, OCCLUDED, NOT_LOCATED)
STATUSES = (*MAPPED_STATUSES, CORRECTED, *UNMAPPED_STATUSES)
