// What is known of a fixation: the mapping's result, a proposal from an anchor, or the reviewer's answer.

import { ask } from "./api.js";

const ANCHOR_REACH_MS = 30_000;
const VERDICTS = {
  accepted: "accepted",
  moved: "placed by you",
  proposal: "proposal accepted",
  outside: "marked as not in the picture",
  occluded: "marked as occluded",
  unknown: "marked as impossible to tell",
};

const pointOf = (x, y) => (x == null ? null : [x, y]);
const withError = (text, errorDeg) =>
  errorDeg == null ? text : `${text}, estimated error ${errorDeg.toFixed(1)}°`;

/** The row of the fixation at a time, or else of the nearest one. */
export function rowAt({ fixations }, timeMs) {
  let [low, high] = [0, fixations.length - 1];
  while (low < high) {
    const row = (low + high) >> 1;
    if (timeMs > (fixations[row].end_ms + fixations[row + 1].start_ms) / 2) low = row + 1;
    else high = row;
  }
  return low;
}

/** `state` is a key of STATES; `trusted` is false for a point that is only a guess or a proposal.
 * `location` names the picture that the point is on. */
export function describe(recording, row) {
  const answer = recording.answers[row];
  if (answer) {
    const point = pointOf(answer.pano_x, answer.pano_y);
    return {
      state: "checked",
      point,
      location: point ? answer.location : recording.fixations[row].location,
      trusted: true,
      errorDeg: answer.error_deg,
      text: answer.label ? `labelled “${answer.label}”` : VERDICTS[answer.verdict],
    };
  }
  const proposal = proposalFor(recording, row);
  if (proposal) {
    const { pano_x, pano_y, error_deg: errorDeg } = proposal;
    return {
      state: "proposal",
      point: [pano_x, pano_y],
      location: recording.answers[proposal.anchor].location,
      trusted: false,
      errorDeg,
      text: withError("proposal", errorDeg),
    };
  }
  const {
    status,
    doubtful,
    pano_x,
    pano_y,
    guess_x,
    guess_y,
    error_deg: errorDeg,
    reason,
  } = recording.fixations[row];
  const mapped = pointOf(pano_x, pano_y);
  const name = status.replace("_", " ");
  return {
    state: doubtful && mapped ? "doubtful" : status,
    point: mapped ?? (status === "outside" ? null : pointOf(guess_x, guess_y)),
    location: recording.fixations[row].location,
    trusted: Boolean(mapped),
    errorDeg,
    text: mapped ? withError(name, errorDeg) : [name, reason].filter(Boolean).join(": "),
  };
}

// `recording.anchors` holds each search by the row of its click. One counts while that click stands.
const isCurrent = (search, answer) =>
  answer?.verdict === "moved" &&
  answer.location === search?.answer.location &&
  answer.pano_x === search?.answer.pano_x &&
  answer.pano_y === search?.answer.pano_y;

/** The surest proposal for a row, with the row of the click that it came from as `anchor`. */
export function proposalFor(recording, row) {
  let best = null;
  for (const [anchor, search] of recording.anchors) {
    const proposal = search.proposals?.[row];
    if (!proposal || !isCurrent(search, recording.answers[anchor])) continue;
    if (!best || proposal.error_deg < best.error_deg) best = { ...proposal, anchor };
  }
  return best;
}

/** The unanswered rows that a click proposes places for, in time order. */
export function proposedRows(recording, anchor) {
  const rows = Object.keys(recording.anchors.get(anchor)?.proposals ?? {}).map(Number);
  return rows.filter((row) => !recording.answers[row] && proposalFor(recording, row));
}

/** Search around the nearest click on each side of a row; null if that has been done already. */
export function searchNear(recording, row) {
  const { answers, fixations, anchors } = recording;
  const clicks = Object.keys(answers)
    .map(Number)
    .filter((other) => answers[other].verdict === "moved");
  const nearest = [clicks.findLast((other) => other < row), clicks.find((other) => other > row)].filter(
    (other) =>
      other != null && Math.abs(fixations[other].start_ms - fixations[row].start_ms) < ANCHOR_REACH_MS,
  );
  const searches = nearest.map((anchor) => {
    if (!isCurrent(anchors.get(anchor), answers[anchor]))
      anchors.set(anchor, searchAround(recording, anchor));
    return anchors.get(anchor);
  });
  return searches.every((search) => search.proposals)
    ? null
    : Promise.all(searches.map((search) => search.done));
}

function searchAround(recording, anchor) {
  const search = { answer: recording.answers[anchor] };
  const { start_ms, end_ms } = recording.fixations[anchor];
  const { pano_x, pano_y, location } = search.answer;
  search.done = ask(`recordings/${recording.index}/proposals`, { start_ms, end_ms, pano_x, pano_y, location })
    .then((proposals) => (search.proposals = proposals))
    .finally(() => (search.proposals ??= {}));
  return search;
}

/** The stored form of an answer about one row. */
export function answerEntry(kind, recording, row, verdict, point, errorDeg, location) {
  const { start_ms, end_ms } = recording.fixations[row];
  location ??= describe(recording, row).location;
  const place = point && { pano_x: point[0], pano_y: point[1], error_deg: errorDeg };
  return { kind, recording: recording.name, start_ms, end_ms, verdict, location, ...place };
}
