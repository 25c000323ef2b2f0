"""The usual way to map gaze, to compare with: SIFT and a RANSAC homography on every frame."""

import time
from pathlib import Path

import cv2
import numpy as np

from etgtools.files.images import read_image
from etgtools.recordings import read_recording
from etgtools.recordings.video import Video
from gazemodel.arrays import Array

SIFT_EVERY = 12


def per_frame_sift(video_file: Path, gaze: Path, panorama: Path) -> tuple[Array, Array, float]:
    """Each sample's place; which samples were tried, as only every 12th frame is; and the seconds that all
    frames would take."""
    video = Video(video_file)
    recording = read_recording(gaze, frame_size_px=(video.width_px, video.height_px))
    gaze_px = recording.samples[["x_px", "y_px"]].to_numpy()
    middles_ms = (video.frame_times_ms[1:] + video.frame_times_ms[:-1]) / 2
    frame_of_sample = np.searchsorted(middles_ms, recording.video_time_ms(video.frame_times_ms))
    found_px, started = np.full_like(gaze_px, np.nan), time.perf_counter()
    sift, matcher = cv2.SIFT_create(), cv2.FlannBasedMatcher()
    places, descriptors = sift.detectAndCompute(read_image(panorama, grey=True), None)
    places_px = cv2.KeyPoint_convert(places)
    matcher.add([descriptors])
    matcher.train()
    seconds = time.perf_counter() - started
    for index, frame in enumerate(video.frames()):
        rows, started = frame_of_sample == index, time.perf_counter()
        if index % SIFT_EVERY or not rows.any():
            continue
        points, descriptors = sift.detectAndCompute(frame.luma(), None)
        rivals = matcher.knnMatch(descriptors, k=2) if points else []
        pairs = np.array([(a.queryIdx, a.trainIdx) for a, b in rivals if a.distance < 0.7 * b.distance])
        if len(pairs) > 10:
            ends_px = cv2.KeyPoint_convert(points)[pairs[:, 0]], places_px[pairs[:, 1]]
            if (homography := cv2.findHomography(*ends_px, cv2.RANSAC, 5)[0]) is not None:
                found_px[rows] = cv2.perspectiveTransform(gaze_px[rows][None], homography)[0]
        seconds += SIFT_EVERY * (time.perf_counter() - started)
    return found_px, frame_of_sample % SIFT_EVERY == 0, seconds
