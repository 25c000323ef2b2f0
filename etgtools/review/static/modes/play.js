// Play the scene video with its gaze, beside the picture with the mapped gaze and the frame's outline.

import { FrameQueue, fetchClip } from "../clips.js";
import { performSoon, settle } from "../commands.js";
import { describe, rowAt } from "../fixations.js";
import { GAZE_COLOUR, STATES, outline, target, trace } from "../marks.js";
import { byId, seconds, showError, showHint } from "../page.js";
import { PanoramaPicture, bitmapPicture } from "../pictures.js";
import * as stage from "../stage.js";
import { locationNamed } from "../study.js";
import { nearestCopy } from "../view.js";

const { current, panorama } = stage;
const SPEEDS = [0.25, 0.5, 1, 2, 4];
const OUTLINE_ZOOM = 0.6; // Leaves room for the whole outline.
const STILL_SHARE = 0.12; // The picture turns only when the outline's middle strays this far.
const LONGEST_WAIT_MS = 500; // A pause in the recording is not sat through.
let speed = 1;
let shown = null;
let playing = null;
let wantedMs = null;

/** The sample's place and status, or the reviewer's where they have answered its fixation. */
function gazeOnPicture() {
  const { start_ms, end_ms } = current.fixation;
  if (current.recording.answers[current.row] && shown.time_ms >= start_ms && shown.time_ms <= end_ms)
    return describe(current.recording, current.row);
  const { pano_x, pano_y, status, reason, location } = shown;
  const text = status
    ? [status.replace("_", " "), reason].filter(Boolean).join(": ")
    : "no gaze at this time";
  return { point: pano_x == null ? null : [pano_x, pano_y], state: status, text, location };
}

/** The frame's outline as one unbroken line, near the middle of the view. */
function outlinePoints() {
  let x = panorama.view.centre[0];
  const points = shown.outline.filter(([pointX]) => pointX != null);
  return points.map((point) => ((point = nearestCopy(point, x, panorama.picture)), (x = point[0]), point));
}

function follow() {
  if (shown.location !== panorama.picture.name) {
    const location = locationNamed(shown.location);
    const scale = stage.scaleLikeFrame(current.recording, location, OUTLINE_ZOOM);
    panorama.show(
      new PanoramaPicture(location),
      shown.pano_x == null ? undefined : [shown.pano_x, shown.pano_y],
      scale,
    );
    byId("place").textContent = location.name;
  }
  const points = outlinePoints();
  if (!points.length) return;
  const { centre, scale, width, height } = panorama.view;
  const turned = [width, height].map((room, axis) => {
    const apart = points.reduce((sum, point) => sum + point[axis], 0) / points.length - centre[axis];
    return centre[axis] + Math.sign(apart) * Math.max(0, Math.abs(apart) - (STILL_SHARE * room) / scale);
  });
  if (turned.some((value, axis) => value !== centre[axis])) panorama.show(panorama.picture, turned, scale);
}

function show(frame) {
  shown?.bitmap?.close();
  shown = frame;
  [current.timeMs, current.row] = [frame.time_ms, rowAt(current.recording, frame.time_ms)];
  stage.frame.replace(bitmapPicture(frame.bitmap, current.recording.frame, "This frame cannot be decoded."));
  follow();
  play.refresh();
  document.body.dataset.frame = frame.number;
}

function start() {
  const queue = new FrameQueue(current.recording, shown.number, Math.max(1, speed));
  let dueMs = null; // When the frame on show was due, on the page's clock.
  playing = queue;
  function tick(nowMs) {
    if (playing !== queue) return queue.frames.forEach(({ bitmap }) => bitmap?.close());
    const wait = (from, to) => Math.min(LONGEST_WAIT_MS, to.video_ms - from.video_ms) / speed;
    // While nothing has arrived the clock stands still, so that no stretch is skipped.
    dueMs = queue.frames.length ? (dueMs ?? nowMs - wait(shown, queue.frames[0])) : null;
    let latest = shown;
    while (queue.frames.length && nowMs >= dueMs + wait(latest, queue.frames[0])) {
      dueMs += wait(latest, queue.frames[0]);
      if (latest !== shown) latest.bitmap?.close();
      latest = queue.frames.shift();
    }
    if (latest !== shown) show(latest);
    if (queue.error) showError(queue.error.message);
    if (queue.error || queue.ended) stop();
    else queue.fill();
    requestAnimationFrame(tick);
  }
  requestAnimationFrame(tick);
}

function stop() {
  playing = null;
  settle();
}

async function jump(query) {
  const wasPlaying = playing;
  playing = null;
  const [frame] = await fetchClip(current.index, { ...query, count: 1 });
  show(frame);
  if (wasPlaying) start();
}

async function toggle() {
  if (playing) return stop();
  if (shown.number + Math.max(1, speed) >= current.recording.frame_count) await jump({ first: 0 });
  start();
}

const speedCommand = (key, label, step) => ({
  key,
  label,
  enabled: () => SPEEDS[SPEEDS.indexOf(speed) + step],
  run() {
    speed = SPEEDS[SPEEDS.indexOf(speed) + step];
    if (playing) start();
  },
});

const frameCommand = (key, label, step) => ({
  key,
  label,
  repeats: true,
  enabled: () => shown.number + step >= 0 && shown.number + step < current.recording.frame_count,
  run: () => (stop(), jump({ first: shown.number + step })),
});

function drawGaze(context, view) {
  if (shown?.x_px != null) target(context, view.toScreen([shown.x_px, shown.y_px]), GAZE_COLOUR);
}

function drawMapped(context, view) {
  if (!shown || !current.recording.fixations) return;
  context.beginPath();
  trace(
    context,
    outlinePoints().map((point) => view.toScreen(point)),
  );
  outline(context, STATES.bridged.colour);
  const { point, state, location } = gazeOnPicture();
  const colour = state === "checked" ? STATES.checked.colour : GAZE_COLOUR;
  if (point && location === panorama.picture.name)
    stage.eachCopy(view, point, (at) => target(context, at, colour));
}

export const play = {
  label: "Play",
  keeps: "moment",
  onCorrect: () => {},
  place: () => ({ mode: "play", ...stage.here() }),
  open: ([index]) => play.enter({ index, timeMs: 0 }),
  async enter({ index, timeMs, plays } = { index: 0, timeMs: 0 }) {
    [playing, shown] = [null, null];
    stage.frame.tool = { overlay: drawGaze };
    panorama.tool = { overlay: drawMapped };
    await stage.showAt(index, timeMs, (...item) => ({ ...stage.bestGuess(...item), zoom: OUTLINE_ZOOM }));
    await jump({ time_ms: timeMs });
    if (plays) start();
  },
  leave: () => (playing = null),
  /** While scrubbing, only the latest time counts. */
  seek(timeMs) {
    const isWaiting = wantedMs !== null;
    wantedMs = timeMs;
    if (isWaiting) return;
    performSoon(() => {
      const time_ms = wantedMs;
      wantedMs = null;
      return jump({ time_ms });
    });
  },
  refresh() {
    const { text, state } = gazeOnPicture();
    stage.showStatus(text, state);
    byId("when").textContent = `${seconds(shown.time_ms)}, frame ${shown.number}`;
    stage.timeline.show(current.recording, current.row, shown.time_ms);
    panorama.redraw();
    showHint(
      `${playing ? "Playing" : "Paused"} at ${speed}× speed. Both rings should mark the same thing. Drag on the timeline to move.`,
    );
  },
  commands: [
    { key: " ", label: () => (playing ? "Pause" : "Play"), run: toggle },
    speedCommand("-", "Slower", -1),
    speedCommand("+", "Faster", 1),
    frameCommand(",", "Frame before", -1),
    frameCommand(".", "Frame after", 1),
    { key: "Enter", label: "Correct this fixation", run: () => play.onCorrect(stage.here()) },
  ],
};
