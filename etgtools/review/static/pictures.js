// What a viewer can show: a video frame, or a panorama in tiles. Both come through one small cache.

import { request } from "./api.js";
import { label } from "./marks.js";

class BitmapCache {
  #entries = new Map();

  constructor(capacity) {
    this.capacity = capacity;
  }

  peek = (path) => this.#entries.get(path)?.bitmap;

  load(path) {
    const entry = this.#entries.get(path) ?? this.#fetch(path);
    this.#entries.delete(path);
    this.#entries.set(path, entry);
    if (this.#entries.size > this.capacity) this.#entries.delete(this.#entries.keys().next().value);
    return entry.loaded;
  }

  #fetch(path) {
    const entry = {};
    entry.loaded = request(path)
      .then((response) => response.blob())
      .then(async (blob) => (entry.bitmap = await createImageBitmap(blob)));
    entry.loaded.catch(() => this.#entries.delete(path));
    return entry;
  }
}

const frames = new BitmapCache(24);
const tiles = new BitmapCache(200);

/** A frame in the video's own pixels, however large its `bitmap` is. Without one it shows the `excuse`. */
export function bitmapPicture(bitmap, { width, height }, excuse) {
  function draw(context, view) {
    if (!bitmap) label(context, [view.width / 2, view.height / 2], excuse, "#ff9a62");
    else if (bitmap.width)
      context.drawImage(bitmap, ...view.toScreen([-0.5, -0.5]), width * view.scale, height * view.scale);
  }
  return { width, height, wraps: false, draw };
}

/** Its `error` says why there is no frame, if there is none. */
export function framePicture(recording, fixation) {
  return frames.load(`recordings/${recording.index}/frame?time_ms=${fixation.video_time_ms}`).then(
    (bitmap) => bitmapPicture(bitmap, recording.frame),
    (error) => ({ ...bitmapPicture(null, recording.frame, "The video cannot be shown."), error }),
  );
}

export class PanoramaPicture {
  constructor(location) {
    const { index, name, width_px, height_px, wraps, tile_px, levels } = location;
    Object.assign(this, {
      index,
      name,
      width: width_px,
      height: height_px,
      wraps,
      tilePx: tile_px,
      coarsest: levels - 1,
    });
  }

  /** Fetch every tile that a view needs. */
  load(view) {
    const needed = [...this.#tilesIn(view, this.coarsest), ...this.#tilesIn(view, this.#levelFor(view))];
    return Promise.all(needed.map(({ path }) => tiles.load(path)));
  }

  /** Coarser tiles stand in for those still on their way; `redraw` is called as they arrive. */
  draw(context, view, redraw) {
    const level = this.#levelFor(view);
    const missing = [...this.#tilesIn(view, level)].filter(({ path }) => !tiles.peek(path));
    for (const { path } of missing) tiles.load(path).then(redraw, () => {});
    for (let shown = missing.length ? this.coarsest : level; shown >= level; shown--) {
      for (const { path, box } of this.#tilesIn(view, shown)) {
        if (tiles.peek(path)) context.drawImage(tiles.peek(path), ...box);
      }
    }
  }

  #levelFor(view) {
    const level = Math.floor(0.3 - Math.log2(view.scale * devicePixelRatio));
    return Math.max(0, Math.min(this.coarsest, level));
  }

  *#tilesIn(view, level) {
    const step = this.tilePx * 2 ** level;
    // Whole screen pixels, or hairlines would show between tiles.
    const corner = (x, y) =>
      view.toScreen([x - 0.5, y - 0.5]).map((px) => Math.round(px * devicePixelRatio) / devicePixelRatio);
    for (const turn of view.turns(this)) {
      for (let y = 0; y < this.height; y += step) {
        for (let x = 0; x < this.width; x += step) {
          const [left, top] = corner(turn + x, y);
          const [right, bottom] = corner(
            turn + Math.min(x + step, this.width),
            Math.min(y + step, this.height),
          );
          if (right < 0 || bottom < 0 || left > view.width || top > view.height) continue;
          const path = `locations/${this.index}/tiles/${level}/${x / step}/${y / step}`;
          yield { path, box: [left, top, right - left, bottom - top] };
        }
      }
    }
  }
}
