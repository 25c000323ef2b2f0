// Starts the page and switches between its modes.
//
// A mode has a label, commands, enter(place?), place() and refresh(), and may have leave() and undo().
// A place is what the mode needs to come back to what it shows now. Modes with the same `keeps` share theirs.

import { isBusy, keyButton, onSettled, perform, performSoon, setCommands } from "./commands.js";
import { memory, remember } from "./memory.js";
import { audit } from "./modes/audit.js";
import { correct } from "./modes/correct.js";
import { drawingMode } from "./modes/draw.js";
import { offset } from "./modes/offset.js";
import { play } from "./modes/play.js";
import { byId, element, showNotice, showProgress } from "./page.js";
import { current, frame, panorama, timeline } from "./stage.js";
import { openSteps } from "./steps.js";
import { catchUp, loadStudy, reverse, study } from "./study.js";

const modes = {
  correct,
  audit,
  offset,
  regions: drawingMode("regions"),
  text: drawingMode("text"),
  play,
  blur: drawingMode("blur"),
};
let mode = null;

const reversal = (stack) => async () => {
  const place = await reverse(stack);
  await enter(place.mode, place);
};
const common = [
  {
    key: "z",
    label: "Undo",
    enabled: () => mode.canUndo?.() || memory.undo.length > 0,
    run: () => (mode.canUndo?.() ? mode.undo() : reversal("undo")()),
  },
  { key: "y", label: "Redo", enabled: () => memory.redo.length > 0, run: reversal("redo") },
  { key: "h", label: "All steps", run: () => openSteps(showAgain) },
];
const startPlaying = { key: " ", label: "Play", run: () => enter("play", { ...mode.place(), plays: true }) };
const switches = Object.entries(modes).map(([name, { label }], index) => ({
  key: `${index + 1}`,
  label,
  waits: true,
  enabled: () => study.recordings.length > 0 || modes[name].keeps === "drawing",
  run: () => enter(name),
}));

function keepPlace() {
  if (mode?.keeps)
    remember({ [mode.keeps]: { ...mode.place(), view: panorama.pose, frameView: frame.pose } });
}

async function enter(name, place) {
  keepPlace();
  mode?.leave?.();
  const kept = !place && memory[modes[name].keeps];
  mode = null;
  showNotice("");
  document.body.dataset.mode = name;
  window.history.replaceState(null, "", `#${name}`);
  [...byId("modes").children].forEach(
    (button, index) => (button.ariaCurrent = Object.keys(modes)[index] === name),
  );
  byId("recording").disabled = !modes[name].open;
  setCommands([], switches);
  await modes[name].enter(place ?? (kept || undefined));
  if (kept) [panorama.pose, frame.pose] = [kept.view, kept.frameView];
  mode = modes[name];
  const playing = mode.open && mode !== play ? [startPlaying] : [];
  const shared = common.map((command) => ({ ...command, waits: mode.keeps === "drawing" }));
  setCommands([...mode.commands, ...playing, ...shared], switches);
}

const showAgain = () => enter(mode.place().mode, mode.place());

function fillChoices(id, owners, choose) {
  byId(id).replaceChildren(...owners.map(({ name }, value) => element("option", { value }, name)));
  byId(id).onchange = ({ target }) => {
    const index = Number(target.value);
    target.blur();
    performSoon(() => choose(index));
  };
}

onSettled(() => {
  // An offset set in another tab has mapped the gaze anew, so the rows on show are out of date.
  if (mode?.place().timeMs != null && !current.recording.fixations) perform(showAgain);
  else if (mode) refresh();
});

function refresh() {
  const done = study.queue.filter(([index, row]) => study.recordings[index].answers[row]).length;
  showProgress(done, study.queue.length, "doubtful checked");
  mode.refresh();
}

timeline.onPick = (row, timeMs) =>
  mode === play ? play.seek(timeMs) : perform(() => mode.open([current.index, row]));
timeline.onScrub = (timeMs) =>
  mode === play ? play.seek(timeMs) : perform(() => enter("play", { index: current.index, timeMs }));
play.onCorrect = (place) => enter("correct", place);
addEventListener("pagehide", keepPlace);
addEventListener("focus", async () => {
  if (mode && !isBusy()) perform(async () => (await catchUp()) && showAgain());
});

perform(async () => {
  await loadStudy();
  byId("title").textContent = study.name;
  document.title = `${study.name} · etg review`;
  byId("modes").replaceChildren(...switches.map(keyButton));
  switches.forEach((command, index) => (byId("modes").children[index].disabled = !command.enabled()));
  const usable = Object.keys(modes).filter((_, index) => switches[index].enabled());
  fillChoices("recording", study.recordings, (index) => mode.open([index, 0]));
  fillChoices("location", study.locations, (index) => mode.enter({ index }));
  await enter(usable.find((name) => `#${name}` === location.hash) ?? usable[0]);
});
