// Place a random sample of the mapped fixations without seeing the mapping, to measure its error.

import { ask } from "../api.js";
import { perform } from "../commands.js";
import { answerEntry } from "../fixations.js";
import { STATES, target } from "../marks.js";
import { byId, showError, showHint, showProgress } from "../page.js";
import * as stage from "../stage.js";
import { save, study } from "../study.js";
import { onPicture } from "../view.js";

const { current } = stage;
const ROUND = 30;
const LOOK_AHEAD = 3;

const isOpen = ([index, row]) => !study.recordings[index].audits[row];
const place = () => ({ mode: "audit", ...stage.here() });

/** Some degrees away from the mapped place, so that the middle of the view gives nothing away. */
function aim(recording, row) {
  const { pano_x, pano_y, start_ms } = recording.fixations[row];
  const reachPx = 8 * study.locations[recording.location].px_per_deg;
  return {
    point: [pano_x + reachPx * Math.sin(start_ms * 7.1), pano_y + reachPx * Math.sin(start_ms * 3.3)],
    zoom: 1,
  };
}

async function showNext(wanted) {
  const open = study.auditOrder.filter(isOpen);
  if (!study.auditOrder.length) throw new Error("No fixation is mapped, so there is nothing to audit.");
  if (wanted) await stage.showAt(wanted.index, wanted.timeMs, aim);
  else await stage.show(open[0] ?? study.auditOrder.at(-1), aim);
  stage.prefetch(open.slice(1, 1 + LOOK_AHEAD), aim);
  ask("audit")
    .then(
      ({ estimate }) =>
        (byId("estimate").textContent = estimate || "The mapping's measured error will show here."),
    )
    .catch((error) => showError(error.message));
}

async function answer(verdict, point) {
  await save([answerEntry("audit", current.recording, current.row, verdict, point)], place());
  await showNext();
}

function click(point, event) {
  const placed = onPicture(point, stage.panorama.picture);
  if (placed && event.detail < 2) perform(() => answer("moved", placed));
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
    await showNext(wanted);
    stage.panorama.tool = { overlay, click };
  },
  refresh() {
    const total = study.auditOrder.length;
    const done = total - study.auditOrder.filter(isOpen).length;
    showProgress(done, Math.min(total, Math.max(1, Math.ceil(done / ROUND)) * ROUND), "audited");
    stage.showStatus("drawn at random; the mapped place is hidden");
    stage.panorama.redraw();
    showHint(
      done < total
        ? "Click the place on the panorama that the ring marks on the frame."
        : "The whole sample is audited.",
    );
  },
  commands: [
    { key: "n", label: "Not in the panorama", run: () => answer("outside") },
    { key: "c", label: "Cannot tell", run: () => answer("unknown") },
  ],
};
