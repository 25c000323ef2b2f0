// Place a random sample of the mapped fixations without seeing the mapping, to measure its error.

import { ask } from "../api.js";
import { perform } from "../commands.js";
import { answerEntry } from "../fixations.js";
import { STATES, target } from "../marks.js";
import { byId, showError, showHint, showProgress } from "../page.js";
import * as stage from "../stage.js";
import { locationNamed, save, study } from "../study.js";
import { onPicture } from "../view.js";

const { current } = stage;
const ROUND = 30;
const LOOK_AHEAD = 3;

let roundIsOver = false;

const isOpen = ([index, row]) => !study.recordings[index].audits[row];
const answered = () => study.auditOrder.filter((item) => !isOpen(item)).length;
const isAsking = () => !roundIsOver && answered() < study.auditOrder.length;
const place = () => ({ mode: "audit", ...stage.here() });

/** Some degrees away from the mapped place, so that the middle of the view gives nothing away. */
function aim(recording, row) {
  const { pano_x, pano_y, start_ms, location } = recording.fixations[row];
  const reachPx = 8 * locationNamed(location).px_per_deg;
  return {
    point: [pano_x + reachPx * Math.sin(start_ms * 7.1), pano_y + reachPx * Math.sin(start_ms * 3.3)],
    zoom: 1,
    location,
  };
}

async function showNext(wanted) {
  const open = study.auditOrder.filter(isOpen);
  if (!study.auditOrder.length) throw new Error("No fixation is mapped, so there is nothing to audit.");
  if (wanted) await stage.showAt(wanted.index, wanted.timeMs, aim);
  else await stage.show(open[0] ?? study.auditOrder.at(-1), aim);
  stage.prefetch(open.slice(1, 1 + LOOK_AHEAD), aim);
  showEstimate().catch((error) => showError(error.message));
}

async function showEstimate() {
  const { estimate } = await ask("audit");
  byId("estimate").textContent = estimate || "The mapping's measured error will show here.";
}

function hint() {
  if (isAsking()) return "Click the place on the panorama that the ring marks on the frame.";
  const more =
    answered() < study.auditOrder.length ? "Another round narrows the interval." : "No fixation is left.";
  return `The round is over, and its result is below. ${more}`;
}

async function answer(verdict, point) {
  await save(
    [answerEntry("audit", current.recording, current.row, verdict, point, null, current.fixation.location)],
    place(),
  );
  roundIsOver = answered() % ROUND === 0;
  if (isAsking()) await showNext();
  else await showEstimate();
}

function click(point, event) {
  const placed = onPicture(point, stage.panorama.picture);
  if (placed && isAsking() && event.detail < 2) perform(() => answer("moved", placed));
}

function overlay(context, view) {
  const { pano_x, pano_y } = current.recording.audits[current.row] ?? {};
  if (pano_x != null)
    stage.eachCopy(view, [pano_x, pano_y], (at) => target(context, at, STATES.checked.colour));
}

export const audit = {
  label: "Audit",
  place,
  async enter(wanted) {
    stage.frame.tool = { overlay: stage.drawGaze };
    stage.panorama.tool = {};
    roundIsOver = !wanted && answered() > 0 && answered() % ROUND === 0;
    await showNext(wanted);
    stage.panorama.tool = { overlay, click };
  },
  refresh() {
    const total = study.auditOrder.length;
    const rounds = Math.floor(answered() / ROUND) + (roundIsOver ? 0 : 1);
    showProgress(answered(), Math.min(total, rounds * ROUND), "audited");
    stage.showStatus("drawn at random; the mapped place is hidden");
    stage.panorama.redraw();
    showHint(hint());
  },
  commands: [
    { key: "n", label: "Not in the picture", enabled: isAsking, run: () => answer("outside") },
    { key: "c", label: "Cannot tell", enabled: isAsking, run: () => answer("unknown") },
    {
      key: "Enter",
      label: "Another round",
      enabled: () => roundIsOver && answered() < study.auditOrder.length,
      run: () => ((roundIsOver = false), showNext()),
    },
  ],
};
