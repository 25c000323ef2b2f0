// Status and estimated error over time: the whole recording as a strip, and the seconds nearby as bars.

import { describe } from "./fixations.js";
import { STATES } from "./marks.js";
import { byId, element, freshContext } from "./page.js";
import { clamp } from "./view.js";

const WINDOW_MS = 30_000;
const TOP_ERROR_DEG = 3;
const [STRIP_PX, BARS_TOP_PX, BARS_BOTTOM_PX, AXIS_PX] = [10, 24, 76, 24];

export class Timeline {
  onPick = () => {};
  #shown = null;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.addEventListener("click", (event) => this.#shown && this.#pick(event));
    const legend = Object.values(STATES).map(({ colour, label }) => {
      const entry = element("span", { className: "swatch" }, label);
      entry.style.setProperty("--colour", colour);
      return entry;
    });
    byId("legend").replaceChildren(
      ...legend,
      element("span", { className: "spacer" }),
      "Height is estimated error. Click to open a fixation.",
    );
  }

  show(recording, row) {
    const { fixations } = recording;
    const whole = [fixations[0].start_ms, fixations.at(-1).end_ms + 1];
    const startMs = clamp(fixations[row].start_ms - WINDOW_MS / 2, whole[0], whole[1] - WINDOW_MS);
    this.#shown = { recording, row, whole, near: [startMs, Math.min(whole[1], startMs + WINDOW_MS)] };
    this.draw();
  }

  draw() {
    const context = freshContext(this.canvas);
    if (!this.#shown) return;
    const { recording, row: current, whole, near } = this.#shown;
    const fill = (fillStyle, ...box) => Object.assign(context, { fillStyle }).fillRect(...box);
    this.#drawAxes(context, fill);
    recording.fixations.forEach(({ start_ms, end_ms }, row) => {
      const { state, errorDeg } = describe(recording, row);
      const span = (range) => [
        this.#x(start_ms, range),
        Math.max(1.5, this.#x(end_ms, range) - this.#x(start_ms, range)),
      ];
      fill(STATES[state].colour, span(whole)[0], 0, span(whole)[1], STRIP_PX);
      if (start_ms < near[0] || start_ms > near[1]) return;
      const share = Math.min(1, (errorDeg ?? (state === "not_located" ? Infinity : 0)) / TOP_ERROR_DEG);
      const height = Math.max(5, share * (BARS_BOTTOM_PX - BARS_TOP_PX));
      const [left, width] = span(near);
      if (row === current) {
        fill("#fff3", left - 2, BARS_TOP_PX - 6, width + 4, BARS_BOTTOM_PX - BARS_TOP_PX + 6);
        fill("#fff", left - 2, BARS_TOP_PX - 8, width + 4, 3);
      }
      fill(STATES[state].colour, left, BARS_BOTTOM_PX - height, width, height);
    });
    const [left, right] = near.map((timeMs) => this.#x(timeMs, whole));
    fill("#a3acba", left, STRIP_PX + 1, right - left, 2);
  }

  #drawAxes(context, fill) {
    const { near } = this.#shown;
    const write = (...what) =>
      Object.assign(context, { fillStyle: "#a3acba", font: "11px system-ui" }).fillText(...what);
    for (let errorDeg = 0; errorDeg <= TOP_ERROR_DEG; errorDeg++) {
      const y = BARS_BOTTOM_PX - (errorDeg / TOP_ERROR_DEG) * (BARS_BOTTOM_PX - BARS_TOP_PX);
      fill("#2b313a", AXIS_PX, y, this.canvas.clientWidth, 1);
      write(`${errorDeg}°`, 2, y + 4);
    }
    for (let timeMs = Math.ceil(near[0] / 5000) * 5000; timeMs < near[1]; timeMs += 5000) {
      fill("#a3acba", this.#x(timeMs, near), BARS_BOTTOM_PX, 1, 5);
      write(`${timeMs / 1000} s`, this.#x(timeMs, near) + 3, BARS_BOTTOM_PX + 13);
    }
  }

  #x(timeMs, [startMs, endMs]) {
    return AXIS_PX + ((timeMs - startMs) / (endMs - startMs)) * (this.canvas.clientWidth - AXIS_PX);
  }

  #pick({ offsetX, offsetY }) {
    const { recording, whole, near } = this.#shown;
    const range = offsetY < STRIP_PX + 5 ? whole : near;
    const gaps = recording.fixations.map(({ start_ms, end_ms }) =>
      Math.max(this.#x(start_ms, range) - offsetX, offsetX - this.#x(end_ms, range)),
    );
    this.onPick(gaps.indexOf(Math.min(...gaps)));
  }
}
