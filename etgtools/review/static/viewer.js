// A canvas that pans and zooms a picture, and hands clicks and drags to a tool.
//
// A tool may have: overlay(context, view); click(point, event); hover(point); and grab(point, event),
// which takes a drag away from panning by returning {move(point), drop(cancelled)}.

import { freshContext, onDrag, wheelZoom } from "./page.js";
import { View, clamp, distance } from "./view.js";

const MAX_SCALE = 16;

export class Viewer {
  picture = null;
  tool = {};
  #centre = [0, 0];
  #scale = 1;
  #showsAll = true;
  #drawing = false;
  #dragged = false;
  #pinched = false;
  #pinch = null;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => {
      if (this.picture && canvas.clientWidth) this.replace(this.picture);
    }).observe(canvas);
    onDrag(canvas, (press) => this.picture && this.#press(press));
    for (const type of ["touchstart", "touchmove", "touchend"])
      canvas.addEventListener(type, (event) => this.picture && this.#touch(event), { passive: true });
    canvas.addEventListener("pointermove", (event) => this.tool.hover?.(this.#pointAt(event)));
    canvas.addEventListener("click", (event) => {
      if (this.picture && !this.#dragged) this.tool.click?.(this.#pointAt(event), event);
    });
    canvas.addEventListener("wheel", (event) => this.picture && this.#wheel(event), { passive: false });
  }

  get view() {
    return new View(this.#centre, this.#scale, this.canvas.clientWidth, this.canvas.clientHeight);
  }

  /** The pan and the zoom, in a form that can be stored and set again. */
  get pose() {
    return { centre: this.#centre, scale: this.#showsAll ? 0 : this.#scale };
  }

  set pose({ centre, scale }) {
    if (this.picture && this.canvas.clientWidth) this.show(this.picture, centre, scale);
  }

  /** Show another picture of the same size, such as the next frame, with the pan and the zoom kept. */
  replace(picture) {
    this.show(picture, this.pose.centre, this.pose.scale);
  }

  fitScale({ width, height }) {
    return Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height);
  }

  /** The view nearest to the one asked for that wastes no room beside the picture. */
  viewOf(picture, centre, scale) {
    const { clientWidth, clientHeight } = this.canvas;
    scale = clamp(scale, this.fitScale(picture), MAX_SCALE);
    const within = (value, size, room) => {
      const half = Math.min(size, room / scale) / 2;
      return clamp(value, half - 0.5, size - half - 0.5);
    };
    const x = picture.wraps ? centre[0] : within(centre[0], picture.width, clientWidth);
    return new View([x, within(centre[1], picture.height, clientHeight)], scale, clientWidth, clientHeight);
  }

  /** Without a centre and a scale, show all of the picture. */
  show(picture, centre = [picture.width / 2, picture.height / 2], scale = 0) {
    const view = this.viewOf(picture, centre, scale);
    [this.picture, this.#centre, this.#scale] = [picture, view.centre, view.scale];
    this.#showsAll = scale <= this.fitScale(picture);
    this.redraw();
  }

  redraw = () => {
    if (this.#drawing) return;
    this.#drawing = true;
    requestAnimationFrame(() => {
      this.#drawing = false;
      const context = freshContext(this.canvas);
      if (!this.picture || !this.canvas.clientWidth) return;
      this.picture.draw(context, this.view, this.redraw);
      this.tool.overlay?.(context, this.view);
    });
  };

  #screenAt({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #pointAt(event) {
    return this.view.toPicture(this.#screenAt(event));
  }

  #hold(point, event, scale) {
    const [x, y] = new View([0, 0], scale, this.view.width, this.view.height).toPicture(
      this.#screenAt(event),
    );
    this.show(this.picture, [point[0] - x, point[1] - y], scale);
  }

  #zoom(point, event, scale) {
    this.#hold(point, event, clamp(scale, this.fitScale(this.picture), MAX_SCALE));
  }

  #press(press) {
    const held = this.#pointAt(press);
    const grabbed = this.tool.grab?.(held, press);
    this.#dragged = this.#pinched = false;
    return {
      move: (event) => {
        if (this.#pinched) return;
        this.#dragged = true;
        this.canvas.classList.toggle("dragging", !grabbed);
        if (grabbed) grabbed.move(this.#pointAt(event));
        else this.#hold(held, event, this.#scale);
        this.redraw();
      },
      drop: () => {
        this.canvas.classList.remove("dragging");
        grabbed?.drop(this.#pinched);
      },
    };
  }

  /** Two fingers zoom about the point between them. */
  #touch({ touches }) {
    if (touches.length !== 2) return (this.#pinch = null);
    const [one, other] = [...touches].map(({ clientX, clientY }) => [clientX, clientY]);
    const between = { clientX: (one[0] + other[0]) / 2, clientY: (one[1] + other[1]) / 2 };
    this.#dragged = this.#pinched = true;
    this.#pinch ??= { point: this.#pointAt(between), scalePerPx: this.#scale / distance(one, other) };
    this.#zoom(this.#pinch.point, between, this.#pinch.scalePerPx * distance(one, other));
  }

  #wheel(event) {
    event.preventDefault();
    this.#zoom(this.#pointAt(event), event, this.#scale * wheelZoom(event));
  }
}
