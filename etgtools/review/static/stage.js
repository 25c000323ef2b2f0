// Shows one fixation: its video frame, the panorama turned to it, and the timeline.

import { describe, rowAt } from "./fixations.js";
import { GAZE_COLOUR, STATES, dot, target } from "./marks.js";
import { byId, seconds, showError } from "./page.js";
import { PanoramaPicture, framePicture } from "./pictures.js";
import { loadFixations, locationNamed, study } from "./study.js";
import { Timeline } from "./timeline.js";
import { Viewer } from "./viewer.js";

const NEIGHBOURS = 4;
const SEARCH_ZOOM = 0.45; // With no guess at all, a wider view helps to find the place.

export const frame = new Viewer(byId("frame"));
export const panorama = new Viewer(byId("panorama"));
export const timeline = new Timeline(byId("timeline"));

/** The fixation on show. `index` is its recording's. */
export const current = {
  index: 0,
  row: null,
  timeMs: 0,
  get recording() {
    return study.recordings[this.index];
  },
  get fixation() {
    return this.recording.fixations[this.row];
  },
};

/** Where to turn a picture: to the fixation, or else to the nearest one in time that has a place on it. */
export function bestGuess(recording, row, location = describe(recording, row).location) {
  for (let step = 0; step < recording.fixations.length; step++) {
    for (const other of [row - step, row + step]) {
      const known = recording.fixations[other] && describe(recording, other);
      if (known?.point && known.location === location)
        return { point: known.point, zoom: step ? SEARCH_ZOOM : 1, location };
    }
  }
  return { point: [0, 0], zoom: 0, location };
}

/** At a zoom of 1, things are as large on the picture as on the frame. */
export const scaleLikeFrame = (recording, location, zoom) =>
  (zoom * frame.fitScale(recording.frame) * recording.px_per_deg) / location.px_per_deg;

async function prepare([index, row], aim) {
  const recording = study.recordings[index];
  const fixation = (await loadFixations(recording))[row];
  const { point, zoom, location: name } = aim(recording, row);
  const location = locationNamed(name);
  const picture = new PanoramaPicture(location);
  const scale = scaleLikeFrame(recording, location, zoom);
  const view = panorama.viewOf(picture, point, scale);
  const [still] = await Promise.all([framePicture(recording, fixation), picture.load(view)]);
  return { still, picture, view };
}

let hadNoVideo = false;

/** `item` is [recording index, row]. Both pictures change at once, so they never show different moments. */
export async function show(item, aim = bestGuess) {
  prefetching++;
  const { still, picture, view } = await prepare(item, aim);
  [current.index, current.row] = item;
  frame.show(still);
  if (still.error || hadNoVideo) showError(still.error?.message);
  hadNoVideo = Boolean(still.error);
  panorama.show(picture, view.centre, view.scale);
  const { start_ms, end_ms } = current.fixation;
  current.timeMs = (start_ms + end_ms) / 2;
  byId("recording").value = current.index;
  byId("when").textContent = `${seconds(start_ms)} to ${seconds(end_ms)}`;
  byId("place").textContent = picture.name;
  document.body.dataset.item = item.join();
}

/** Show the same moment again, after a change that may have numbered the fixations anew. */
export async function showAt(index, timeMs, aim = bestGuess) {
  await loadFixations(study.recordings[index]);
  await show([index, rowAt(study.recordings[index], timeMs)], aim);
}

export const here = () => ({ index: current.index, timeMs: current.timeMs });

let prefetching = 0;

/** Load what comes next while the reviewer looks; one at a time, so that a jump elsewhere hardly waits. */
export async function prefetch(items, aim = bestGuess) {
  const turn = ++prefetching;
  for (const item of items) {
    if (turn === prefetching) await prepare(item, aim).catch(() => {});
  }
}

export function showStatus(text, state) {
  Object.assign(byId("status"), { textContent: text, className: state ? "swatch" : "" });
  byId("status").style.setProperty("--colour", STATES[state]?.colour);
}

/** Bring the marks, the status and the timeline up to date with the mapping and the answers. */
export function refresh() {
  const { state, text } = describe(current.recording, current.row);
  showStatus(text, state);
  timeline.show(current.recording, current.row);
  frame.redraw();
  panorama.redraw();
}

const isShown = () => current.row !== null && current.recording.fixations;

export function drawGaze(context, view) {
  if (isShown() && !hadNoVideo)
    target(context, view.toScreen([current.fixation.x_px, current.fixation.y_px]), GAZE_COLOUR);
}

/** Call `draw` with each place on the screen at which a panorama point shows. */
export function eachCopy(view, [x, y], draw) {
  for (const turn of view.turns(panorama.picture)) draw(view.toScreen([x + turn, y]));
}

export function drawFixations(context, view) {
  if (!isShown()) return;
  const { recording, row } = current;
  recording.fixations.forEach((_, other) => {
    if (other === row || Math.abs(other - row) > 25 * NEIGHBOURS) return;
    const { point, state, trusted, location } = describe(recording, other);
    if (location !== panorama.picture.name) return;
    if (point && (state === "proposal" || (trusted && Math.abs(other - row) <= NEIGHBOURS))) {
      eachCopy(view, point, (at) => dot(context, at, STATES[state].colour, { hollow: !trusted }));
    }
  });
  const { point, state, trusted, location } = describe(recording, row);
  const colour = ["proposal", "checked"].includes(state) ? STATES[state].colour : GAZE_COLOUR;
  if (point && location === panorama.picture.name)
    eachCopy(view, point, (at) => target(context, at, colour, !trusted));
}

/** The commands that step through a recording in time; `open` takes an item. */
export function stepCommands(open) {
  return [
    [",", "Earlier", -1],
    [".", "Later", 1],
  ].map(([key, label, step]) => ({
    key,
    label,
    enabled: () => current.recording.fixations?.[current.row + step],
    run: () => open([current.index, current.row + step]),
  }));
}
