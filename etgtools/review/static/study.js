// The page's copy of the study. It changes only when the server has confirmed a change.

import { ask } from "./api.js";
import { showError, showProblems, showSaved } from "./page.js";

export const study = { recordings: [], locations: [], queue: [], auditOrder: [], seen: "" };

export async function loadStudy() {
  const { changes, ...overview } = await ask("study");
  Object.assign(study, overview);
  study.recordings.forEach((recording, index) => Object.assign(recording, { index, anchors: new Map() }));
  study.locations.forEach((location, index) => Object.assign(location, { index }));
  merge(changes);
}

export async function loadFixations(recording) {
  recording.fixations ??= await ask(`recordings/${recording.index}/fixations`);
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
  study.seen = changes.seen;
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

// Each tab undoes only its own steps, and remembers them over a reload.
const HISTORY_KEY = `history ${location.pathname}`;
const MAX_STEPS = 1000;
export const steps = JSON.parse(sessionStorage.getItem(HISTORY_KEY)) ?? { undo: [], redo: [] };

function remember(stack, step) {
  steps[stack] = [...steps[stack], step].slice(-MAX_STEPS);
  sessionStorage.setItem(HISTORY_KEY, JSON.stringify(steps));
}

/** `place` says where the page should go to show this step being undone. */
export async function save(entries, place) {
  const id = await send("save", { entries, seen: study.seen });
  steps.redo = [];
  remember("undo", { id, place });
  await catchUp();
}

/** Take the last step off the stack "undo" or "redo", and return its place. */
export async function reverse(stack) {
  const { id, place } = steps[stack].at(-1);
  const reversal = await send("undo", { action: id });
  steps[stack].pop();
  remember(stack === "undo" ? "redo" : "undo", { id: reversal, place });
  await catchUp();
  return place;
}
