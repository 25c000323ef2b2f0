// Set a constant gaze offset by pointing at what the person is known to have looked at.

import { ask } from "../api.js";
import { perform, settle } from "../commands.js";
import { STATES, outline, target, trace } from "../marks.js";
import { byId, element, seconds, showError, showHint } from "../page.js";
import * as stage from "../stage.js";
import { save } from "../study.js";
import { onPicture } from "../view.js";

const { current } = stage;
const boxes = [byId("offset-start"), byId("offset-end")];
let pointed = null;
let spanOwner = null;

const place = () => ({ mode: "offset", ...stage.here() });

function inWords({ x_px, y_px, px_per_deg }) {
  const part = (px, more, less) => `${Math.abs(px / px_per_deg).toFixed(1)}° ${px < 0 ? less : more}`;
  return `${part(x_px, "right", "left")} and ${part(y_px, "down", "up")}`;
}

function spanInWords({ start_ms, end_ms }) {
  if (start_ms == null && end_ms == null) return "the whole recording";
  return `${start_ms == null ? "the start" : seconds(start_ms)} to ${end_ms == null ? "the end" : seconds(end_ms)}`;
}

function span() {
  const [start_ms, end_ms] = boxes.map(({ value }) =>
    value.trim() ? 1000 * Number(value.replace(",", ".")) : null,
  );
  return { start_ms, end_ms };
}

/** Why the typed span cannot be used, if it cannot. */
function spanFault() {
  const { start_ms, end_ms } = span();
  const [fromMs, toMs, lastMs] = [start_ms ?? -Infinity, end_ms ?? Infinity, current.recording.span_ms[1]];
  if ([start_ms, end_ms].some(Number.isNaN))
    return "Type the span's ends as seconds, such as 12.5, or leave them empty.";
  if (toMs <= fromMs) return "The span must end after it starts.";
  if (fromMs >= lastMs) return `The span starts after this recording, which ends at ${seconds(lastMs)}.`;
  if (pointed && (current.timeMs < fromMs || current.timeMs > toMs))
    return `The fixation that you pointed for, at ${seconds(current.timeMs)}, is not in the span. Change the span.`;
  return "";
}

async function arrive(showing) {
  pointed = null;
  await showing;
  if (spanOwner !== current.index) boxes.forEach((box) => (box.value = ""));
  spanOwner = current.index;
}

const open = (item) => arrive(stage.show(item));

const pointer = (viewer) => (point) => {
  const location = viewer.picture.name ?? null; // A frame has no name.
  const placed = onPicture(point, viewer.picture);
  if (!placed) return;
  perform(async () => {
    pointed = null;
    const question = { start_ms: current.fixation.start_ms, location, x: placed[0], y: placed[1] };
    pointed = await ask(`recordings/${current.index}/offset`, question);
    showError("");
  });
};

async function apply({ start_ms, end_ms }, { x_px, y_px } = { x_px: 0, y_px: 0 }) {
  const { name, px_per_deg } = current.recording;
  const wanted = place();
  await save([{ kind: "offset", recording: name, start_ms, end_ms, x_px, y_px, px_per_deg }], wanted);
  await offset.enter(wanted);
}

function overlay(context, view) {
  stage.drawGaze(context, view);
  if (!pointed || !current.recording.fixations) return;
  const ends = [[current.fixation.x_px, current.fixation.y_px], pointed.target_px].map((point) =>
    view.toScreen(point),
  );
  context.beginPath();
  trace(context, ends);
  outline(context, STATES.proposal.colour);
  target(context, ends[1], STATES.proposal.colour, true);
}

function listItem(set) {
  const remove = element("button", { type: "button", onclick: () => perform(() => apply(set)) }, "Remove");
  return element("li", {}, `${inWords(set)}, for ${spanInWords(set)} `, remove);
}

function hint() {
  const { px_per_deg } = current.recording;
  if (pointed)
    return `Shift the exported gaze ${inWords({ ...pointed, px_per_deg })}, for ${spanInWords(span())}?`;
  return "Open a fixation whose target you know, and click that target on the frame or on the panorama.";
}

byId("offset-form").onsubmit = (event) => event.preventDefault();
byId("offset-form").oninput = settle;
byId("offset-form").addEventListener("keydown", (event) => {
  if (!["Enter", "Escape"].includes(event.key) || !event.target.matches("input")) return;
  event.stopPropagation();
  event.target.blur();
});
byId("offset-from-here").onclick = ({ target }) => {
  [boxes[0].value, boxes[1].value] = [Math.floor(current.fixation.start_ms / 10) / 100, ""];
  target.blur();
  settle();
};

export const offset = {
  label: "Gaze offset",
  keeps: "moment",
  open,
  place,
  enter({ index, timeMs } = { index: 0, timeMs: 0 }) {
    stage.frame.tool = { overlay, click: pointer(stage.frame) };
    stage.panorama.tool = { overlay: stage.drawFixations, click: pointer(stage.panorama) };
    return arrive(stage.showAt(index, timeMs));
  },
  refresh() {
    stage.refresh();
    byId("offsets").replaceChildren(...current.recording.offsets.map(listItem));
    showHint(spanFault() || hint());
  },
  commands: [
    {
      key: "Enter",
      label: "Apply the offset",
      enabled: () => pointed && !spanFault(),
      run: () => apply(span(), pointed),
    },
    { key: "Escape", label: "Cancel", enabled: () => pointed, run: () => (pointed = null) },
    {
      key: "Delete",
      label: "No offset in this span",
      enabled: () => current.recording.offsets.length > 0 && !spanFault(),
      run: () => apply(span()),
    },
    ...stage.stepCommands(open),
  ],
};
