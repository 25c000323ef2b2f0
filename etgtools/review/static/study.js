// The page's copy of the study. It changes only when the server has confirmed a change.

import { ask } from "./api.js";
import { memory, remember } from "./memory.js";
import { showError, showProblems, showSaved } from "./page.js";

export const study = { recordings: [], locations: [], queue: [], auditOrder: [], labels: [], seen: "" };

export async function loadStudy() {
  const { changes, ...overview } = await ask("study");
  Object.assign(study, overview);
  study.recordings.forEach((recording, index) => Object.assign(recording, { index, anchors: new Map() }));
  study.locations.forEach((location, index) => Object.assign(location, { index }));
  merge(changes);
}

export const locationNamed = (name) => study.locations.find((location) => location.name === name);

export async function loadFixations(recording) {
  if (!recording.fixations) Object.assign(recording, await ask(`recordings/${recording.index}/details`));
  return recording.fixations;
}

/** Take in what other tabs have saved; true if there was anything. */
export async function catchUp() {
  const before = study.seen;
  const changes = await ask(`changes?seen=${encodeURIComponent(before)}`);
  const remapped = Object.entries(changes.recordings).some(
    ([index, changed]) => changed.mapping !== study.recordings[index].mapping,
  );
  if (remapped) await loadStudy();
  else merge(changes);
  return study.seen !== before;
}

function merge(changes) {
  Object.assign(study, { seen: changes.seen, labels: changes.labels });
  for (const kind of ["recordings", "locations"]) {
    for (const [index, changed] of Object.entries(changes[kind])) Object.assign(study[kind][index], changed);
  }
  showProblems([study, ...study.recordings, ...study.locations].flatMap((owner) => owner.problems));
}

async function send(path, action) {
  showSaved("Saving…");
  let reply;
  try {
    reply = await ask(path, action);
  } catch (error) {
    showSaved("Not saved", true);
    if (error.status === 409) await catchUp();
    throw new Error(`Not saved. ${error.message}`);
  }
  showError("");
  showSaved("Saved ✓");
  return reply.id;
}

// Each tab undoes only its own steps.
const MAX_STEPS = 1000;
const push = (stack, step) => remember({ [stack]: [...memory[stack], step].slice(-MAX_STEPS) });

/** `place` says where the page should go to show this step being undone. */
export async function save(entries, place) {
  const id = await send("save", { entries, seen: study.seen });
  memory.redo = [];
  push("undo", { id, place });
  await catchUp();
}

/** Withdraw a stored step, or restore it. */
export async function setStanding(id, stands) {
  await send("standing", { action: id, stands });
  await catchUp();
}

/** Take the last step off the stack "undo" or "redo", and return its place. */
export async function reverse(stack) {
  const step = memory[stack].at(-1);
  await setStanding(step.id, stack === "redo");
  memory[stack].pop();
  push(stack === "undo" ? "redo" : "undo", step);
  return step.place;
}
