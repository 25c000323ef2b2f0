// Go through the doubtful fixations, worst first, and mend the stretch around each click.

import { isBusy, perform, settle } from "../commands.js";
import { answerEntry, describe, proposalFor, proposedRows, searchNear } from "../fixations.js";
import { counted, showError, showHint } from "../page.js";
import * as stage from "../stage.js";
import { save, study } from "../study.js";
import { onPicture } from "../view.js";

const { current } = stage;
const LOOK_AHEAD = 3;
const UNSEEN_LIMIT_DEG = 3; // Proposals less sure than this must be looked at one by one.
const skipped = new Set();
const visited = [];
let searching = null;

const isOpen = ([index, row]) => !study.recordings[index].answers[row];
const isCurrent = ([index, row]) => index === current.index && row === current.row;
const known = () => describe(current.recording, current.row);
const place = () => ({ mode: "correct", ...stage.here() });

/** The proposals that came with the one on show, itself included. */
function batch() {
  const proposal = !current.recording.answers[current.row] && proposalFor(current.recording, current.row);
  return proposal ? proposedRows(current.recording, proposal.anchor) : [];
}

const sureBatch = () =>
  batch().filter((row) => describe(current.recording, row).errorDeg <= UNSEEN_LIMIT_DEG);

/** Doubtful fixations right beside this one: a click here is likely to settle them. */
function neighbours() {
  const { index, row, recording } = current;
  return [row + 1, row - 1]
    .filter((other) => recording.fixations[other]?.doubtful)
    .map((other) => [index, other]);
}

/** What follows: the rest of the proposals in hand, then the queue, and last what was skipped.
 * Someone who has left the queue to check trusted fixations goes on in time instead. */
function upcoming(first = []) {
  const rows = batch();
  const proposed = [...rows.filter((row) => row > current.row), ...rows].map((row) => [current.index, row]);
  const { fixation, recording, index, row } = current;
  const later = !fixation.doubtful && recording.fixations[row + 1] ? [[index, row + 1]] : [];
  const open = [...first, ...proposed, ...later, ...study.queue].filter(
    (item) => isOpen(item) && !isCurrent(item),
  );
  const order = [...skipped];
  const rank = (item) => order.indexOf(item.join());
  return skipped.size ? open.sort((a, b) => rank(a) - rank(b)) : open;
}

async function open(item) {
  if (current.row !== null) visited.push(stage.here());
  await stage.show(item);
  arrive();
}

function arrive() {
  const [next, ...later] = upcoming();
  stage.prefetch([next, neighbours().find(isOpen), ...later.slice(0, LOOK_AHEAD - 1)].filter(Boolean));
  const item = [current.index, current.row];
  const search =
    current.fixation.doubtful && isOpen(item) ? searchNear(current.recording, current.row) : null;
  searching = search;
  search
    ?.catch((error) => showError(`No proposals. ${error.message}`))
    .then(() => {
      if (searching !== search) return;
      searching = null;
      if (document.body.dataset.mode !== "correct" || isBusy() || !isCurrent(item)) return;
      if (known().state === "proposal") perform(() => stage.show(item).then(arrive));
      else settle();
    });
}

async function record(entries, first) {
  const following = upcoming(first);
  await save(entries, place());
  const next = following.find(isOpen);
  if (next && current.recording.fixations) await open(next);
}

const entry = (row, ...answer) => answerEntry("fixation", current.recording, row, ...answer);
const answer = (verdict) => record([entry(current.row, verdict)]);

function acceptance(row) {
  const { state, point, trusted, errorDeg } = describe(current.recording, row);
  if (state === "proposal") return entry(row, "proposal", point, errorDeg);
  return point ? entry(row, "accepted", point, trusted ? errorDeg : null) : entry(row, "outside");
}

const canAccept = () =>
  !searching &&
  known().state !== "checked" &&
  Boolean(known().point || current.fixation.status === "outside");

function click(point, event) {
  const placed = onPicture(point, stage.panorama.picture);
  // The second click of a double click would land on the next item.
  if (placed && event.detail < 2) perform(() => record([entry(current.row, "moved", placed)], neighbours()));
}

function hint() {
  const { state, point, trusted } = known();
  if (searching) return "Searching around your click…";
  if (state === "proposal")
    return `Your click led to ${counted(batch().length, "proposal")}. Accept this one, accept all, or click a better place.`;
  if (!study.queue.some(isOpen))
    return "Nothing doubtful is left. Measure the accuracy under Audit, or check any fixation from the timeline.";
  if (state === "checked") return "You have answered this one. Click to change it, or go on.";
  if (point && trusted)
    return "Do both rings mark the same thing? Accept, or click the right place on the panorama.";
  if (point) return "The dashed ring is only a guess. Accept it, or click the right place on the panorama.";
  if (current.fixation.status === "outside")
    return "This seems to lie outside the panorama. Accept that, or click its place.";
  return "Click the place on the panorama that the ring marks on the frame. Drag to turn, scroll to zoom.";
}

export const correct = {
  label: "Correct",
  open,
  place,
  async enter(wanted) {
    stage.frame.tool = { overlay: stage.drawGaze };
    stage.panorama.tool = { overlay: stage.drawFixations, click };
    if (wanted) await stage.showAt(wanted.index, wanted.timeMs);
    else await stage.show(study.queue.find(isOpen) ?? [current.index, 0]);
    arrive();
  },
  refresh() {
    stage.refresh();
    showHint(hint());
  },
  commands: [
    { key: "Enter", label: "Accept", enabled: canAccept, run: () => record([acceptance(current.row)]) },
    {
      key: "a",
      label: "Accept all proposals",
      enabled: () => sureBatch().length > 0,
      run: () => record(sureBatch().map(acceptance)),
    },
    { key: "n", label: "Not in the panorama", run: () => answer("outside") },
    { key: "c", label: "Cannot tell", run: () => answer("unknown") },
    {
      key: "ArrowLeft",
      label: "Back",
      enabled: () => visited.length > 0,
      run: () => correct.enter(visited.pop()),
    },
    {
      key: "ArrowRight",
      label: "Skip",
      enabled: () => upcoming().length > 0,
      run() {
        const name = [current.index, current.row].join();
        skipped.delete(name);
        skipped.add(name);
        return open(upcoming()[0]);
      },
    },
    ...stage.stepCommands(open),
  ],
};
