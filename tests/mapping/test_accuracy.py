from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.synthetic import RenderSettings, draw_street, render_recording
from etgtools.files.images import write_image
from etgtools.mapping import MappingSettings, locate_video, map_gaze, map_recording, stabilise_gaze
from etgtools.mapping.matching.conflicts import without_conflicts
from etgtools.recordings import read_recording
from gazemodel.errors import InputError


def test_gaze_lands_where_the_wearer_looked(mapped, filmed, errors_deg):
    errors, known = errors_deg(mapped), filmed.true_gaze["pano_x"].notna()
    hidden = mapped.gaze["status"] == "occluded"  # Three people walk by, close to the camera.
    assert 0.02 < hidden.mean() < 0.12
    assert np.mean(errors[known & ~hidden] < 0.5) > 0.97
    assert np.nanmax(errors) < 1.5
    assert mapped.gaze["pano_x"][~known].isna().all()
    assert set(mapped.gaze["reason"][~known]) == {"blink"}


def test_fixations_are_found_while_the_head_turns(mapped, filmed):
    true, found = filmed.true_fixations.query("duration_ms > 120"), mapped.fixations
    middles_ms = (true["start_ms"] + true["end_ms"]).to_numpy() / 2
    nearest = found.iloc[np.searchsorted(found["start_ms"], middles_ms) - 1]
    apart_deg = filmed.scene.distance_deg(*(t[["pano_x", "pano_y"]].to_numpy() for t in (true, nearest)))
    assert np.mean(apart_deg[nearest["status"] != "occluded"] < 0.5) > 0.97
    assert np.mean(nearest["status"] == "occluded") < 0.15
    assert abs(len(found) - len(filmed.true_fixations)) <= 0.15 * len(found)


def test_lens_offset_and_lag_are_recovered(mapped, filmed):
    summary = mapped.summary
    assert summary["lens"]["focal_px"] == pytest.approx(filmed.camera.focal_px[0], rel=0.015)
    assert summary["lens"]["k1"] == pytest.approx(-0.05, abs=0.02)
    assert summary["offset_m"] == pytest.approx(0.3, abs=0.15)
    assert summary["sync"]["offset_ms"] == pytest.approx(90, abs=10)
    assert np.allclose(mapped.gaze["time_ms"], filmed.true_gaze["time_ms"], atol=0.1)


def test_a_given_offset_is_obeyed(mapped, filmed, errors_deg):
    recording = read_recording(filmed.gaze, frame_size_px=(320, 240))
    forced = map_gaze(mapped.track, recording, MappingSettings(sync_offset_ms=0))
    assert forced.summary["sync"]["verdict"] == "given"
    assert np.nanpercentile(errors_deg(forced), 90) > 1.5


@pytest.mark.parametrize(
    "lateness_ms", [lambda t: 5000 + 0 * t, lambda t: 0.008 * t, lambda t: 300 * (t > 6000)]
)
def test_sync_finds_long_offsets_drift_and_jumps(mapped, filmed, errors_deg, lateness_ms):
    class Clock:
        def video_time_ms(self, time_ms, frame_times_ms):
            return time_ms + lateness_ms(time_ms)

    recording = replace(read_recording(filmed.gaze, frame_size_px=(320, 240)), clock=Clock())
    errors = errors_deg(map_gaze(mapped.track, recording))
    assert np.mean(errors < 0.7) > 0.7
    assert np.nanpercentile(errors, 99) < 2


def test_an_unknown_camera_works(filmed, panorama, errors_deg):
    track = locate_video(filmed.video, panorama, camera=None)
    assert track.camera.focal_px[0] == pytest.approx(filmed.camera.focal_px[0], rel=0.02)
    mapping = map_gaze(track, read_recording(filmed.gaze, frame_size_px=(320, 240)))
    assert np.nanmedian(errors_deg(mapping)) < 0.2


def test_a_blank_sector_is_bridged_or_withheld_and_its_errors_say_so(filmed, street, errors_deg, tmp_path):
    image = street.image.copy()
    image[:, 150:650] = 128
    write_image(tmp_path / "painted.png", image)
    mapping = map_recording(filmed.video, filmed.gaze, tmp_path / "painted.png")
    errors, gaze = errors_deg(mapping), mapping.gaze
    inside = filmed.true_gaze["pano_x"].between(330, 470)
    assert inside.sum() > 20
    assert np.nanmax(errors) < 2
    assert gaze["error_deg"][inside].median() > 3 * gaze["error_deg"].median()
    assert (gaze["reason"][gaze["pano_x"].isna()] != "").all()


def test_another_place_is_refused(filmed, tmp_path):
    write_image(tmp_path / "other.png", draw_street(seed=9, width_px=1536, plan="square").image)
    with pytest.raises(InputError, match=r"other\.png.*(recorded at this place|of another place)"):
        map_recording(filmed.video, filmed.gaze, tmp_path / "other.png")


def test_gaze_from_another_recording_is_refused(street, panorama, tmp_path):
    habits = replace(RenderSettings().habits, turn_deg_per_s=30)
    one, other = (
        render_recording(
            street.image, tmp_path, RenderSettings(seconds=24, seed=seed, habits=habits), f"r{seed}"
        )
        for seed in (1, 2)
    )
    with pytest.raises(InputError, match="do not seem to be from one recording"):
        map_recording(one.video, other.gaze, panorama)


def test_the_keypoint_matcher_needs_no_tracking(street, panorama, tmp_path):
    short = render_recording(street.image, tmp_path, RenderSettings(seconds=0.5))
    mapping = map_recording(short.video, short.gaze, panorama, MappingSettings(matcher="keypoints"))
    assert mapping.frames["matches"].notna().all()
    apart_deg = short.scene.distance_deg(
        *(t[["pano_x", "pano_y"]].to_numpy() for t in (mapping.gaze, short.true_gaze))
    )
    assert np.mean(apart_deg < 0.5) > 0.9


def test_each_frames_homography_leads_to_its_view(mapped, filmed):
    row, true = mapped.frames.iloc[100], filmed.true_frames.iloc[100]
    homography = row["h11":"h33"].to_numpy(float).reshape(3, 3)
    assert np.allclose(
        cv2.perspectiveTransform(np.array([[[159.5, 119.5]]]), homography), (159.5, 119.5), atol=5
    )
    aimed_px = filmed.scene.from_angles_deg(row["view_yaw_deg"], row["view_pitch_deg"])
    assert filmed.scene.distance_deg(aimed_px, true[["pano_x", "pano_y"]].to_numpy(float)) < 0.3


def test_points_carry_back_onto_the_frame(mapped):
    points_px = np.array([[40.0, 60], [160, 120], [290, 200]])
    assert np.allclose(
        mapped.track.to_frame(5000, mapped.track.to_panorama(5000, points_px)), points_px, atol=0.2
    )


def test_stabilised_gaze_holds_still_without_a_panorama(filmed):
    recording = read_recording(filmed.gaze, frame_size_px=(320, 240))

    def wander_deg(gaze):
        spans = filmed.true_fixations[["start_ms", "end_ms"]].to_numpy()
        return np.nanmean([gaze["x_deg"][gaze["time_ms"].between(*span)].std() for span in spans])

    assert wander_deg(stabilise_gaze(filmed.video, recording)) < 0.25 < 1 < wander_deg(recording.gaze_deg())


def test_matches_that_the_tracked_head_contradicts_are_dropped(mapped):
    track = mapped.track
    strays = track.located_frames[10:13].tolist()
    doubles = {
        f: replace(track.matches[f], pano_px=track.matches[f].pano_px + np.array([400, 0])) for f in strays
    }
    evidences = dict.fromkeys(track.matches, 5)
    assert without_conflicts(track, evidences).matches.keys() == track.matches.keys()
    kept = without_conflicts(replace(track, matches=track.matches | doubles), evidences)
    assert kept.matches.keys() == track.matches.keys() - doubles.keys()


def test_a_short_run_that_fits_well_beats_a_long_one_that_barely_fits(mapped):
    track, frames = mapped.track, mapped.track.located_frames.tolist()
    shift_px = np.array([600, 0])
    doubles = {f: replace(track.matches[f], pano_px=track.matches[f].pano_px + shift_px) for f in frames[6:]}
    evidences = {frame: 1.2 if frame in doubles else 12 for frame in frames}
    kept = without_conflicts(replace(track, matches=track.matches | doubles), evidences)
    assert kept.located_frames.tolist() == frames[:6]


def test_frames_that_match_things_at_other_depths_are_not_in_conflict(mapped):
    """Half of their matches are on a near thing, as for a wearer who is metres from the picture's spot."""
    track, near = mapped.track, {}
    for frame in track.located_frames[10:12].tolist():
        pano_px = track.matches[frame].pano_px.copy()
        pano_px[::2, 0] += 20 * track.scene.px_per_deg
        near[frame] = replace(track.matches[frame], pano_px=pano_px)
    kept = without_conflicts(replace(track, matches=track.matches | near), dict.fromkeys(track.matches, 5))
    assert kept.matches.keys() == track.matches.keys()


def test_a_guess_is_doubted_if_the_smooth_map_disputes_it(mapped):
    track, shift_px = mapped.track, np.array([3 * mapped.scene.px_per_deg, 0])
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 11_000, 8000), track.camera.to_rays(rng.uniform(0, (320, 240), (8000, 2)))
    shifted = {frame: replace(own, pano_px=own.pano_px + shift_px) for frame, own in track.matches.items()}
    agreed, disputed = track.place(*points), replace(track, matches=shifted).place(*points)
    guessed = (agreed.pano_px == disputed.pano_px).all(axis=1) & (agreed.error_deg > 0.4)
    assert guessed.sum() > 20
    assert np.median(disputed.error_deg[guessed]) > 1 > np.median(agreed.error_deg[guessed])
