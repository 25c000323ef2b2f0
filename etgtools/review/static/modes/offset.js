// Set a constant gaze offset by pointing at what the person is known to have looked at.

import { ask } from "../api.js";
import { perform } from "../commands.js";
import { STATES, outline, target, trace } from "../marks.js";
import { byId, element, seconds, showHint } from "../page.js";
import * as stage from "../stage.js";
import { save } from "../study.js";
import { onPicture } from "../view.js";

const { current } = stage;
let pointed = null;

const place = () => ({ mode: "offset", ...stage.here() });
const boundMs = (id) => (byId(id).value === "" ? null : 1000 * byId(id).valueAsNumber);

function inWords({ x_px, y_px, px_per_deg }) {
  if (!x_px && !y_px) return "no offset";
  const part = (px, more, less) => `${Math.abs(px / px_per_deg).toFixed(1)}° ${px < 0 ? less : more}`;
  return `${part(x_px, "right", "left")} and ${part(y_px, "down", "up")}`;
}

function spanInWords({ start_ms, end_ms }) {
  if (start_ms == null && end_ms == null) return "the whole recording";
  return `${start_ms == null ? "the start" : seconds(start_ms)} to ${end_ms == null ? "the end" : seconds(end_ms)}`;
}

const span = () => ({ start_ms: boundMs("offset-start"), end_ms: boundMs("offset-end") });

async function open(item) {
  pointed = null;
  await stage.show(item);
}

const pointer = (viewer, picture) => (point) => {
  const placed = onPicture(point, viewer.picture);
  const question = { start_ms: current.fixation.start_ms, picture, x: placed?.[0], y: placed?.[1] };
  if (placed) perform(async () => (pointed = await ask(`recordings/${current.index}/offset`, question)));
};

async function apply({ x_px, y_px }) {
  const { name, px_per_deg } = current.recording;
  const wanted = place();
  await save([{ kind: "offset", recording: name, ...span(), x_px, y_px, px_per_deg }], wanted);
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

byId("offset-form").onsubmit = (event) => event.preventDefault();
byId("offset-form").oninput = () => offset.refresh();
byId("offset-form").onkeydown = ({ key, target }) =>
  key === "Enter" && target.matches("input") && target.blur();
byId("offset-from-here").onclick = ({ target }) => {
  byId("offset-start").value = Math.floor(current.fixation.start_ms / 10) / 100;
  byId("offset-end").value = "";
  target.blur();
  offset.refresh();
};

export const offset = {
  label: "Gaze offset",
  open,
  place,
  async enter(wanted) {
    pointed = null;
    stage.frame.tool = { overlay, click: pointer(stage.frame, "frame") };
    stage.panorama.tool = { overlay: stage.drawFixations, click: pointer(stage.panorama, "panorama") };
    const { index, timeMs } = wanted ?? current;
    await stage.showAt(index, timeMs);
  },
  refresh() {
    const { offsets, px_per_deg } = current.recording;
    stage.refresh();
    byId("offsets").replaceChildren(
      ...offsets.map((set) => element("li", {}, `Set for ${spanInWords(set)}: ${inWords(set)}`)),
    );
    showHint(
      pointed
        ? `Shift the exported gaze ${inWords({ ...pointed, px_per_deg })}, for ${spanInWords(span())}?`
        : "Open a fixation whose target you know, and click that target on the frame or on the panorama.",
    );
  },
  commands: [
    { key: "Enter", label: "Apply the offset", enabled: () => Boolean(pointed), run: () => apply(pointed) },
    { key: "Escape", label: "Cancel", enabled: () => Boolean(pointed), run: () => (pointed = null) },
    {
      key: "Delete",
      label: "No offset in this span",
      enabled: () => current.recording.offsets.length > 0,
      run: () => apply({ x_px: 0, y_px: 0 }),
    },
    ...stage.stepCommands(open),
  ],
};
