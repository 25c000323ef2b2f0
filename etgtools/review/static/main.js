// Starts the page and switches between its modes.
//
// A mode has a label, commands, enter(place?), place() and refresh(). A place is what the mode needs
// to come back to what it shows now.

import { isBusy, keyButton, onSettled, perform, setCommands } from "./commands.js";
import { audit } from "./modes/audit.js";
import { correct } from "./modes/correct.js";
import { drawingMode } from "./modes/draw.js";
import { offset } from "./modes/offset.js";
import { byId, element, showProgress } from "./page.js";
import { current, timeline } from "./stage.js";
import { catchUp, loadStudy, reverse, steps, study } from "./study.js";

const modes = { correct, audit, offset, regions: drawingMode("regions"), text: drawingMode("text") };
let mode = null;

const history = [
  ["z", "Undo", "undo"],
  ["y", "Redo", "redo"],
].map(([key, label, stack]) => ({
  key,
  label,
  enabled: () => steps[stack].length > 0,
  async run() {
    const place = await reverse(stack);
    await enter(place.mode, place);
  },
}));
const switches = Object.entries(modes).map(([name, { label }], index) => ({
  key: `${index + 1}`,
  label,
  run: () => enter(name),
}));

async function enter(name, place) {
  mode = null;
  document.body.dataset.mode = name;
  window.history.replaceState(null, "", `#${name}`);
  [...byId("modes").children].forEach(
    (button, index) => (button.ariaCurrent = Object.keys(modes)[index] === name),
  );
  byId("recording").disabled = !modes[name].open;
  setCommands([], switches);
  await modes[name].enter(place);
  mode = modes[name];
  setCommands([...mode.commands, ...history], switches);
}

function fillChoices(id, owners, choose) {
  byId(id).replaceChildren(...owners.map(({ name }, value) => element("option", { value }, name)));
  byId(id).onchange = ({ target }) => {
    target.blur();
    perform(() => choose(Number(target.value)));
  };
}

onSettled(() => {
  // An offset set in another tab has mapped the gaze anew, so the rows on show are out of date.
  const place = mode?.place();
  if (place?.timeMs != null && !current.recording.fixations) perform(() => enter(place.mode, place));
  else if (mode) refresh();
});

function refresh() {
  const done = study.queue.filter(([index, row]) => study.recordings[index].answers[row]).length;
  showProgress(done, study.queue.length, "doubtful checked");
  mode.refresh();
}

timeline.onPick = (row) => perform(() => mode.open([current.index, row]));
addEventListener("focus", async () => {
  if (!mode || isBusy()) return;
  perform(async () => {
    const place = mode.place();
    if (await catchUp()) await enter(place.mode, place);
  });
});

perform(async () => {
  await loadStudy();
  byId("title").textContent = study.name;
  document.title = `${study.name} · etg review`;
  const usable = study.recordings.length ? Object.keys(modes) : ["regions", "text"];
  byId("modes").replaceChildren(...switches.map(keyButton));
  switches.forEach((command, index) => {
    command.enabled = () => usable.includes(Object.keys(modes)[index]);
    byId("modes").children[index].disabled = !command.enabled();
  });
  fillChoices("recording", study.recordings, (index) => mode.open([index, 0]));
  fillChoices("location", study.locations, (index) => mode.enter({ index }));
  await enter(usable.find((name) => `#${name}` === location.hash) ?? usable[0]);
});
