// Go through the doubtful fixations, worst first, and mend the stretch around each click.

import { isBusy, perform, settle } from "../commands.js";
import { answerEntry, describe, proposalFor, proposedRows, searchNear } from "../fixations.js";
import { isOff, labelCommands, run } from "../labels.js";
import { counted, showError, showHint, showNotice } from "../page.js";
import * as stage from "../stage.js";
import { locationNamed, save, study } from "../study.js";
import { distance, nearestCopy, onPicture } from "../view.js";

const { current } = stage;
const LOOK_AHEAD = 3;
const UNSEEN_LIMIT_DEG = 3; // Proposals less sure than this must be looked at one by one.
const SURPRISING_DEG = 3;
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
  showNotice("");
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
  const { fixations } = current.recording;
  if (state === "proposal") {
    const { start_ms, end_ms, pano_x, pano_y } =
      current.recording.answers[proposalFor(current.recording, row).anchor];
    return { ...entry(row, "proposal", point, errorDeg), anchor: [(start_ms + end_ms) / 2, pano_x, pano_y] };
  }
  return isOff(fixations[row]) ? entry(row, state) : entry(row, "accepted", point, trusted ? errorDeg : null);
}

const showsOwnPicture = () => known().location === stage.panorama.picture.name;

const canAccept = () =>
  showsOwnPicture() &&
  !searching &&
  known().state !== "checked" &&
  Boolean(known().point || isOff(current.fixation));

function click(point, event) {
  const placed = onPicture(point, stage.panorama.picture);
  // The second click of a double click would land on the next item.
  if (placed && event.detail < 2) perform(() => move(placed));
}

async function move(placed) {
  const { point, errorDeg, state, location } = known();
  const { name } = stage.panorama.picture;
  const { px_per_deg } = locationNamed(name);
  const apartDeg =
    point && distance(point, nearestCopy(placed, point[0], stage.panorama.picture)) / px_per_deg;
  await record([entry(current.row, "moved", placed, null, name)], neighbours());
  if (
    location === name &&
    state !== "checked" &&
    errorDeg != null &&
    apartDeg > Math.max(SURPRISING_DEG, 3 * errorDeg)
  )
    showNotice(
      `Your click was ${apartDeg.toFixed(0)}° from the ring, whose estimated error was ${errorDeg.toFixed(1)}°. ` +
        "The fixations around it will be proposed from there too. If it was a slip, press Z.",
    );
}

/** The next fixation off the picture that has no label, in this recording or a later one. */
function nextUnlabelled() {
  const isWanted = ([index, row]) => !study.recordings[index].answers[row] && !isCurrent([index, row]);
  const isLater = ([index, row]) => index > current.index || (index === current.index && row > current.row);
  const wanted = study.offPicture.filter(isWanted);
  return wanted.find(isLater) ?? wanted[0];
}

async function label(entries) {
  await save(entries, place());
  if (nextUnlabelled()) await open(nextUnlabelled());
}

/** Show the same fixation beside the recording's next picture, or with Shift its previous one. */
function otherPicture(backwards) {
  const { locations } = current.recording;
  const name = locations.at(
    (locations.indexOf(stage.panorama.picture.name) + (backwards ? -1 : 1)) % locations.length,
  );
  return stage.show([current.index, current.row], (...item) => stage.bestGuess(...item, name));
}

function acceptAllLabel() {
  const [sure, all] = [sureBatch().length, batch().length];
  return sure < all ? `Accept the ${sure} surest of ${all} proposals` : "Accept all proposals";
}

function hint() {
  const { state, point, trusted } = known();
  if (!showsOwnPicture()) return "Click the place on this picture to move the fixation here.";
  if (searching) return "Searching around your click…";
  if (state === "proposal")
    return (
      `Your click led to ${counted(batch().length, "proposal")}. Accept this one, or click a better place. ` +
      `A accepts the ${sureBatch().length} with an estimated error up to ${UNSEEN_LIMIT_DEG}°.`
    );
  if (state === "checked") return "You have answered this one. Click to change it, or withdraw the answer.";
  if (isOff(current.fixation))
    return (
      `This gaze seems to be on something that the picture does not show. If it does show it, click the place. ` +
      `A label goes to ${counted(run().length, "fixation")} in a row; with Shift, to this one alone.`
    );
  if (!study.queue.some(isOpen))
    return "Nothing doubtful is left. Measure the accuracy under Audit, or check any fixation from the timeline.";
  if (point && trusted)
    return "Do both rings mark the same thing? Accept, or click the right place on the panorama.";
  if (point) return "The dashed ring is only a guess. Accept it, or click the right place on the panorama.";
  return "Click the place on the panorama that the ring marks on the frame. Drag to turn, scroll to zoom.";
}

export const correct = {
  label: "Correct",
  keeps: "moment",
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
      label: acceptAllLabel,
      enabled: () => sureBatch().length > 0,
      run: () => record(sureBatch().map(acceptance)),
    },
    { key: "n", label: "Not in the picture", run: () => answer("outside") },
    { key: "c", label: "Cannot tell", run: () => answer("unknown") },
    {
      key: "Delete",
      label: "Withdraw",
      enabled: () => known().state === "checked",
      run: () => save([entry(current.row, "withdrawn")], place()).then(arrive),
    },
    {
      key: "m",
      label: () => (current.recording.locations.length > 1 ? "Another picture" : ""),
      run: otherPicture,
    },
    { key: "o", label: "Next to label", enabled: nextUnlabelled, run: () => open(nextUnlabelled()) },
    ...labelCommands(label),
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
