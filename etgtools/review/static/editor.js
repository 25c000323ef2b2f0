// The viewer's tool for drawing and reshaping polygons. It reports edits, and stores nothing itself.

import { dot, label, outline, trace } from "./marks.js";
import { bounds, contains, edgeMiddles, indexNear, middle, rectangle } from "./polygons.js";
import { clamp, nearestCopy } from "./view.js";

const REACH_PX = 9;
const MASK_COVER = 0.45;
const COLOURS = { region: "#56b4e9", text: "#f0e442", not_text: "#ff7a33", blur: "#e58fc0" };

export class Editor {
  shapes = [];
  fixed = []; // Outlines from the study's own files, which are never changed.
  selectedId = null;
  drawsOver = false; // Whether a click on text starts a shape there, as an eraser's must.
  corners = null; // Of the polygon being drawn.
  #pointer = null;
  #dragged = null;

  /** `listener` has create(points), reshape(shape, points) and select(shape). */
  constructor(viewer, listener) {
    Object.assign(this, { viewer, listener });
  }

  get selected() {
    return this.shapes.find(({ id }) => id === this.selectedId);
  }

  hover(point) {
    this.#pointer = point;
    if (this.corners) this.viewer.redraw();
  }

  click(point, event) {
    const { picture } = this.viewer;
    if (this.corners) {
      const closes = event.detail > 1 || this.#near(this.corners.slice(0, 1), point) === 0;
      if (closes && this.corners.length >= 3) return this.listener.create(this.corners);
      if (!closes) this.corners.push(this.#inside(point));
      return this.listener.select(null);
    }
    const corner = this.#near(this.selected?.points_px ?? [], point);
    if (corner >= 0) {
      const points = this.selected.points_px.toSpliced(corner, 1);
      if (event.detail === 2 && points.length >= 3) this.listener.reshape(this.selected, points);
      return;
    }
    const isHit = ({ layer, points_px }) =>
      !(this.drawsOver && layer === "text") && contains(points_px, point, picture);
    const hit = this.shapes.findLast(isHit);
    if (!hit) this.corners = [this.#inside(point)];
    this.listener.select(hit);
  }

  grab(start, event) {
    if (this.corners) return null;
    const shape = this.selected;
    const drag = (id, pointsAt, finish) => ({
      move: (point) => (this.#dragged = { id, points: pointsAt(point) }),
      drop: (cancelled) => {
        if (!cancelled) finish(this.#dragged.points);
        this.#dragged = null;
        this.viewer.redraw();
      },
    });
    if (event.shiftKey)
      return drag(null, (point) => rectangle(this.#inside(start), this.#inside(point)), this.listener.create);
    if (!shape) return null;
    const points = shape.points_px;
    const reshape = (pointsAt) => drag(shape.id, pointsAt, (moved) => this.listener.reshape(shape, moved));
    const beside = (point, index) => this.#inside(nearestCopy(point, points[index][0], this.viewer.picture));
    const [corner, edge] = [points, edgeMiddles(points)].map((handles) => this.#near(handles, start));
    if (corner >= 0) return reshape((point) => points.with(corner, beside(point, corner)));
    if (edge >= 0) return reshape((point) => points.toSpliced(edge + 1, 0, beside(point, edge)));
    if (!contains(points, start, this.viewer.picture)) return null;
    return reshape(([x, y]) => this.#shifted(points, [x - start[0], y - start[1]]));
  }

  /** A shape stops at the picture's edge, and keeps its form. */
  #shifted(points, shift) {
    for (const corner of bounds(points)) {
      const moved = this.#inside([corner[0] + shift[0], corner[1] + shift[1]]);
      shift = [moved[0] - corner[0], moved[1] - corner[1]];
    }
    return points.map(([x, y]) => [x + shift[0], y + shift[1]]);
  }

  /** Tint the text mask as it will be scored: the file's, with each drawn shape laid over the earlier ones. */
  #drawMask(context, view) {
    const layer = new OffscreenCanvas(view.width, view.height).getContext("2d");
    const paint = (shapes, globalCompositeOperation) => {
      Object.assign(layer, { globalCompositeOperation, fillStyle: COLOURS.text }).beginPath();
      for (const turn of view.turns(this.viewer.picture, 1))
        for (const { points_px } of shapes)
          trace(
            layer,
            points_px.map(([x, y]) => view.toScreen([x + turn, y])),
            true,
          );
      layer.fill("evenodd");
    };
    paint(this.fixed, "source-over");
    for (const shape of this.shapes)
      paint([shape], shape.layer === "text" ? "source-over" : "destination-out");
    Object.assign(context, { globalAlpha: MASK_COVER }).drawImage(layer.canvas, 0, 0);
    context.globalAlpha = 1;
  }

  overlay(context, view) {
    if ([...this.fixed, ...this.shapes].some(({ layer }) => layer === "text")) this.#drawMask(context, view);
    for (const turn of view.turns(this.viewer.picture, 1)) {
      const onScreen = (points) => points.map(([x, y]) => view.toScreen([x + turn, y]));
      for (const shape of this.fixed) this.#draw(context, view, shape, onScreen(shape.points_px), true);
      for (const shape of this.shapes) {
        const points = this.#dragged?.id === shape.id ? this.#dragged.points : shape.points_px;
        this.#draw(context, view, shape, onScreen(points), false);
      }
    }
    const box = this.#dragged?.id === null && this.#dragged.points;
    const points = (box || (this.corners?.length && [...this.corners, this.#pointer]) || []).map((point) =>
      view.toScreen(point),
    );
    context.beginPath();
    trace(context, points, Boolean(box));
    outline(context, "#fff");
    for (const corner of box ? [] : points.slice(0, -1)) dot(context, corner, "#fff");
  }

  #draw(context, view, shape, points, fixed) {
    const [[left, top], [right, bottom]] = bounds(points);
    if (right < 0 || bottom < 0 || left > view.width || top > view.height) return;
    const colour = COLOURS[shape.layer];
    context.beginPath();
    trace(context, points, true);
    if (!fixed && ["region", "blur"].includes(shape.layer))
      Object.assign(context, { fillStyle: `${colour}30` }).fill();
    outline(context, colour, { dashed: fixed, width: fixed ? 1.5 : 2 });
    // A file may hold hundreds of shapes, so theirs are named only where there is room.
    const isNamed = shape.name && (!fixed || right - left > 12 * shape.name.length);
    if (isNamed)
      label(
        context,
        fixed ? middle([left, top], [right, bottom]) : [(left + right) / 2, top - 9],
        shape.name,
        colour,
      );
    if (fixed || shape.id !== this.selectedId) return;
    for (const point of edgeMiddles(points)) dot(context, point, "#fff", { radius: 3, hollow: true });
    for (const point of points) dot(context, point, "#fff");
  }

  #near(points, point) {
    return indexNear(points, point, REACH_PX / this.viewer.view.scale, this.viewer.picture);
  }

  #inside([x, y]) {
    const { width, height, wraps } = this.viewer.picture;
    return [wraps ? x : clamp(x, -0.5, width - 0.5), clamp(y, -0.5, height - 0.5)];
  }
}
