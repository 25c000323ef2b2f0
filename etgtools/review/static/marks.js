// The colour of each state, from Okabe and Ito's palette, and the marks drawn on pictures.

export const STATES = {
  matched: { colour: "#3d8fc4", label: "matched" },
  bridged: { colour: "#9fd4f5", label: "bridged" },
  doubtful: { colour: "#e69f00", label: "doubtful" },
  not_located: { colour: "#d55e00", label: "not located" },
  outside: { colour: "#7d8794", label: "not in the picture" },
  occluded: { colour: "#9b7fe0", label: "occluded" },
  proposal: { colour: "#e58fc0", label: "proposal" },
  checked: { colour: "#1fc596", label: "checked" },
};
export const GAZE_COLOUR = "#f0e442";

/** Stroke the current path over a dark edge, so that it shows on any picture. */
export function outline(context, colour, { width = 2, dashed = false } = {}) {
  context.lineJoin = "round";
  context.setLineDash(dashed ? [6, 4] : []);
  for (const [strokeStyle, lineWidth] of [
    ["#000b", width + 2],
    [colour, width],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth }).stroke();
  }
}

/** A ring with ticks, which leaves the point itself uncovered. */
export function target(context, [x, y], colour, dashed = false) {
  context.beginPath();
  context.arc(x, y, 15, 0, 2 * Math.PI);
  outline(context, colour, { width: 2.5, dashed });
  context.beginPath();
  for (const [right, down] of [
    [1, 0],
    [-1, 0],
    [0, 1],
    [0, -1],
  ]) {
    context.moveTo(x + 7 * right, y + 7 * down);
    context.lineTo(x + 24 * right, y + 24 * down);
  }
  outline(context, colour, { width: 1.5 });
}

export function dot(context, [x, y], colour, { radius = 4, hollow = false } = {}) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  outline(context, colour, { width: 1.5 });
  if (!hollow) Object.assign(context, { fillStyle: colour }).fill();
}

export function trace(context, points, closed = false) {
  points.forEach((point, index) => (index ? context.lineTo(...point) : context.moveTo(...point)));
  if (closed) context.closePath();
}

export function label(context, [x, y], text, colour) {
  Object.assign(context, {
    font: "600 13px system-ui",
    textAlign: "center",
    lineWidth: 4,
    strokeStyle: "#000d",
    fillStyle: colour,
  });
  context.setLineDash([]);
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}
