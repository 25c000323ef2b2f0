// A recording over time: all of it as a strip, and a part as bars of status and estimated error, under
// lanes for its trials, gaze offsets, occluded stretches and markers.

import { describe, rowAt } from "./fixations.js";
import { GAZE_COLOUR, STATES } from "./marks.js";
import { byId, element, freshContext, onDrag, wheelZoom } from "./page.js";
import { clamp } from "./view.js";

const [USUAL_WINDOW_MS, LEAST_WINDOW_MS] = [30_000, 500];
const TOP_ERROR_DEG = 3;
const [STRIP_PX, LANE_PX, BARS_TOP_PX, BARS_BOTTOM_PX, AXIS_PX] = [10, 13, 66, 112, 48];
const LANES = ["trials", "offsets", "markers"];
const TICKS_MS = [100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5];
const [QUIET, TRIAL_COLOUR, OFFSET_COLOUR] = ["#a3acba", "#44506a", "#7a5a20"];

export class Timeline {
  onPick = () => {};
  onScrub = () => {};
  /** The times at the two ends of the bars. */
  near = [0, USUAL_WINDOW_MS];
  #windowMs = USUAL_WINDOW_MS;
  #shown = null;
  #strip = null;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => this.draw()).observe(canvas);
    onDrag(canvas, (press) => this.#shown && this.#press(press));
    canvas.addEventListener("wheel", (event) => this.#shown && this.#zoom(event), { passive: false });
    const legend = Object.values(STATES).map(({ colour, label }) => {
      const entry = element("span", { className: "swatch" }, label);
      entry.style.setProperty("--colour", colour);
      return entry;
    });
    const help = "Height is estimated error. Click to open, drag to scrub, scroll to zoom.";
    byId("legend").replaceChildren(...legend, element("span", { className: "spacer" }), help);
  }

  /** `playheadMs` is the time of the frame on show, while the video plays. */
  show(recording, row, playheadMs = null) {
    const atMs = playheadMs ?? recording.fixations[row].start_ms;
    const hasMoved = this.#shown?.recording !== recording || this.#shown.atMs !== atMs;
    const isNew = this.#shown?.recording !== recording;
    if (playheadMs === null || isNew) this.#strip = null;
    this.#shown = { recording, row, playheadMs, atMs };
    if (isNew || (hasMoved && (atMs < this.near[0] || atMs > this.near[1]))) this.#look(atMs, 0.2);
    this.draw();
  }

  xOf(timeMs, [startMs, endMs] = this.near) {
    return AXIS_PX + ((timeMs - startMs) / (endMs - startMs)) * (this.canvas.clientWidth - AXIS_PX);
  }

  draw() {
    const context = freshContext(this.canvas);
    if (!this.#shown?.recording.fixations || !this.canvas.clientWidth) return;
    const { recording, playheadMs } = this.#shown;
    const pen = {
      fill: (fillStyle, ...box) => Object.assign(context, { fillStyle }).fillRect(...box),
      write: (text, x, y, fillStyle = QUIET) =>
        Object.assign(context, { fillStyle, font: "11px system-ui" }).fillText(text, x, y),
    };
    this.#drawAxes(pen);
    context.beginPath();
    context.rect(AXIS_PX, 0, this.canvas.clientWidth, this.canvas.clientHeight);
    context.save();
    context.clip();
    this.#drawStrip(pen);
    this.#drawLanes(pen, recording);
    this.#drawBars(pen);
    if (playheadMs !== null)
      pen.fill(GAZE_COLOUR, this.xOf(playheadMs) - 1, STRIP_PX + 5, 2, BARS_BOTTOM_PX - STRIP_PX);
    context.restore();
  }

  #span(startMs, endMs, range) {
    const left = this.xOf(startMs, range);
    return [left, Math.max(1.5, this.xOf(endMs, range) - left)];
  }

  #drawStrip({ fill }) {
    const { recording } = this.#shown;
    const whole = recording.span_ms;
    // An hour has ten thousand fixations, too many to look up again for each frame.
    this.#strip ??= recording.fixations.map((_, row) => STATES[describe(recording, row).state].colour);
    let lastLeft = null;
    recording.fixations.forEach(({ start_ms, end_ms }, row) => {
      const [left, width] = this.#span(start_ms, end_ms, whole);
      const isSame = Math.round(left) === lastLeft && this.#strip[row] === this.#strip[row - 1];
      if (!isSame) fill(this.#strip[row], left, 0, width, STRIP_PX);
      lastLeft = Math.round(left);
    });
    const [left, width] = this.#span(...this.near, whole);
    fill(QUIET, left, STRIP_PX + 1, width, 2);
  }

  #drawLanes({ fill, write }, { trials, offsets, markers, occluded, span_ms }) {
    const top = (lane) => STRIP_PX + 7 + LANES.indexOf(lane) * (LANE_PX + 1);
    const band = (lane, colour, { start_ms, end_ms }, text) => {
      const [left, width] = this.#span(start_ms ?? span_ms[0], end_ms ?? span_ms[1], this.near);
      fill(colour, left, top(lane), width - 1, LANE_PX);
      const from = Math.max(left, AXIS_PX);
      write(text.slice(0, Math.max(0, (left + width - from) / 6)), from + 3, top(lane) + 10, "#fff");
    };
    for (const trial of trials) band("trials", TRIAL_COLOUR, trial, trial.name);
    for (const offset of offsets) band("offsets", OFFSET_COLOUR, offset, `${offset.size_deg.toFixed(1)}°`);
    markers.forEach(({ time_ms, name }, place) => {
      const [x, nextX] = [time_ms, markers[place + 1]?.time_ms ?? Infinity].map((timeMs) => this.xOf(timeMs));
      fill("#fff", x, top("markers"), 1, LANE_PX);
      write(name.slice(0, Math.min(60, (nextX - x) / 6)), x + 3, top("markers") + 10, "#fff");
    });
    for (const stretch of occluded) {
      const [left, width] = this.#span(...stretch, this.near);
      fill(`${STATES.occluded.colour}40`, left, BARS_TOP_PX, width, BARS_BOTTOM_PX - BARS_TOP_PX);
    }
  }

  #drawBars({ fill }) {
    const { recording, row: current, playheadMs } = this.#shown;
    const [first, last] = this.near.map((timeMs) => rowAt(recording, timeMs));
    for (let row = first; row <= last; row++) {
      const { start_ms, end_ms } = recording.fixations[row];
      const { state, errorDeg } = describe(recording, row);
      const share = Math.min(1, (errorDeg ?? (state === "not_located" ? Infinity : 0)) / TOP_ERROR_DEG);
      const height = Math.max(5, share * (BARS_BOTTOM_PX - BARS_TOP_PX));
      const [left, width] = this.#span(start_ms, end_ms, this.near);
      if (row === current && playheadMs === null) {
        fill("#fff3", left - 2, BARS_TOP_PX - 2, width + 4, BARS_BOTTOM_PX - BARS_TOP_PX + 2);
        fill("#fff", left - 2, BARS_TOP_PX - 4, width + 4, 3);
      }
      fill(STATES[state].colour, left, BARS_BOTTOM_PX - height, width, height);
    }
  }

  #drawAxes({ fill, write }) {
    const [startMs, endMs] = this.near;
    LANES.forEach((lane, place) => write(lane, 2, STRIP_PX + 17 + place * (LANE_PX + 1)));
    for (let errorDeg = 0; errorDeg <= TOP_ERROR_DEG; errorDeg++) {
      const y = BARS_BOTTOM_PX - (errorDeg / TOP_ERROR_DEG) * (BARS_BOTTOM_PX - BARS_TOP_PX);
      fill("#2b313a", AXIS_PX, y, this.canvas.clientWidth, 1);
      write(`${errorDeg}°`, AXIS_PX - 18, y + 4);
    }
    const tickMs = TICKS_MS.find((tick) => (endMs - startMs) / tick < 12) ?? TICKS_MS.at(-1);
    for (let timeMs = Math.ceil(startMs / tickMs) * tickMs; timeMs < endMs; timeMs += tickMs) {
      fill(QUIET, this.xOf(timeMs), BARS_BOTTOM_PX, 1, 5);
      write(`${timeMs / 1000} s`, this.xOf(timeMs) + 3, BARS_BOTTOM_PX + 13);
    }
  }

  /** Put a time at this share of the bars' width. */
  #look(timeMs, share) {
    const [firstMs, lastMs] = this.#shown.recording.span_ms;
    const startMs = clamp(timeMs - share * this.#windowMs, firstMs, lastMs - this.#windowMs);
    this.near = [startMs, Math.min(lastMs, startMs + this.#windowMs)];
  }

  #shareAt({ clientX }) {
    const { left, width } = this.canvas.getBoundingClientRect();
    return clamp((clientX - left - AXIS_PX) / (width - AXIS_PX), 0, 1);
  }

  #zoom(event) {
    event.preventDefault();
    const [share, [startMs, endMs], [firstMs, lastMs]] = [
      this.#shareAt(event),
      this.near,
      this.#shown.recording.span_ms,
    ];
    this.#windowMs = clamp((endMs - startMs) / wheelZoom(event), LEAST_WINDOW_MS, lastMs - firstMs);
    this.#look(startMs + share * (endMs - startMs), share);
    this.draw();
  }

  #press(press) {
    const [startMs, endMs] = press.offsetY < STRIP_PX + 5 ? this.#shown.recording.span_ms : this.near;
    const timeAt = (event) => startMs + this.#shareAt(event) * (endMs - startMs);
    return {
      move: (event) => this.onScrub(timeAt(event)),
      drop: (event) => this.onScrub(timeAt(event)),
      click: () => this.onPick(rowAt(this.#shown.recording, timeAt(press)), timeAt(press)),
    };
  }
}
