// Polygons as lists of [x, y]. Their x runs on past the seam, so that no edge jumps across the picture.

import { distance, nearestCopy } from "./view.js";

export function bounds(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [
    [Math.min(...xs), Math.min(...ys)],
    [Math.max(...xs), Math.max(...ys)],
  ];
}

export const middle = ([ax, ay], [bx, by]) => [(ax + bx) / 2, (ay + by) / 2];

export const rectangle = ([ax, ay], [bx, by]) => [
  [ax, ay],
  [bx, ay],
  [bx, by],
  [ax, by],
];

export const edgeMiddles = (points) =>
  points.map((point, index) => middle(point, points[(index + 1) % points.length]));

export function contains(points, point, picture) {
  const [x, y] = nearestCopy(point, middle(...bounds(points))[0], picture);
  const crossings = points.filter(([ax, ay], index) => {
    const [bx, by] = points.at(index - 1);
    return ay > y !== by > y && x < ax + ((y - ay) / (by - ay)) * (bx - ax);
  });
  return crossings.length % 2 === 1;
}

/** Twice the area over the perimeter: about the width of a thin shape, and 0 for a line. */
export function thickness(points) {
  const edges = edgesOf(points);
  const sum = (value) => edges.reduce((total, edge) => total + value(...edge), 0);
  return Math.abs(sum(([ax, ay], [bx, by]) => ax * by - bx * ay)) / (sum(distance) || 1);
}

const edgesOf = (points) => points.map((point, index) => [points.at(index - 1), point]);
const side = ([ax, ay], [bx, by], [x, y]) => (bx - ax) * (y - ay) - (by - ay) * (x - ax);
const parts = (edge, [one, other]) => side(...edge, one) * side(...edge, other) < 0;

export function overlap(points, others, picture) {
  const [centre, own] = [others, points].map((polygon) => middle(...bounds(polygon)));
  const turn = nearestCopy(centre, own[0], picture)[0] - centre[0];
  const edges = edgesOf(others.map(([x, y]) => [x + turn, y]));
  const crosses = edgesOf(points).some((edge) =>
    edges.some((other) => parts(edge, other) && parts(other, edge)),
  );
  return crosses || contains(points, others[0], picture) || contains(others, points[0], picture);
}

/** The index of the first of `points` within reach of `point`, or -1. */
export const indexNear = (points, point, reach, picture) =>
  points.findIndex((other) => distance(other, nearestCopy(point, other[0], picture)) <= reach);

/** As stored: to a tenth of a pixel, and with the left edge on the picture. */
export function tidied(points, picture) {
  const turn = picture.wraps ? Math.floor((bounds(points)[0][0] + 0.5) / picture.width) * picture.width : 0;
  return points.map(([x, y]) => [x - turn, y].map((value) => Math.round(value * 10) / 10));
}
