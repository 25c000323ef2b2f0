// A canvas that pans and zooms a picture, and hands clicks and drags to a tool.
//
// A tool may have: overlay(context, view); click(point, event); hover(point); and grab(point, event),
// which takes a drag away from panning by returning {move(point), drop()}.

import { freshContext } from "./page.js";
import { View, clamp, distance } from "./view.js";

const DRAG_THRESHOLD_PX = 4;
const MAX_SCALE = 16;

export class Viewer {
  picture = null;
  tool = {};
  #centre = [0, 0];
  #scale = 1;
  #showsAll = true;
  #drawing = false;
  #dragged = false;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => {
      if (this.picture && canvas.clientWidth)
        this.show(this.picture, this.#centre, this.#showsAll ? 0 : this.#scale);
    }).observe(canvas);
    canvas.addEventListener(
      "pointerdown",
      (event) => event.button === 0 && this.picture && this.#press(event),
    );
    canvas.addEventListener("pointermove", (event) => this.tool.hover?.(this.#pointAt(event)));
    canvas.addEventListener("click", (event) => {
      if (this.picture && !this.#dragged) this.tool.click?.(this.#pointAt(event), event);
    });
    canvas.addEventListener("wheel", (event) => this.picture && this.#wheel(event), { passive: false });
  }

  get view() {
    return new View(this.#centre, this.#scale, this.canvas.clientWidth, this.canvas.clientHeight);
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

  #press(press) {
    const held = this.#pointAt(press);
    const grabbed = this.tool.grab?.(held, press);
    const pressed = new AbortController();
    const listen = (type, listener) =>
      this.canvas.addEventListener(type, listener, { signal: pressed.signal });
    this.#dragged = false;
    this.canvas.setPointerCapture(press.pointerId);
    listen("pointermove", (event) => {
      this.#dragged ||= distance(this.#screenAt(event), this.#screenAt(press)) > DRAG_THRESHOLD_PX;
      if (!this.#dragged) return;
      this.canvas.classList.toggle("dragging", !grabbed);
      if (grabbed) grabbed.move(this.#pointAt(event));
      else this.#hold(held, event, this.#scale);
      this.redraw();
    });
    const release = () => {
      pressed.abort();
      this.canvas.classList.remove("dragging");
      if (this.#dragged) grabbed?.drop();
    };
    listen("pointerup", release);
    listen("pointercancel", release);
  }

  #wheel(event) {
    event.preventDefault();
    // A pinch on a touchpad arrives as small turns of the wheel with Ctrl held.
    const turnPx = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    const scale = this.#scale * 2 ** (-clamp(turnPx, -200, 200) / 350);
    this.#hold(this.#pointAt(event), event, clamp(scale, this.fitScale(this.picture), MAX_SCALE));
  }
}
