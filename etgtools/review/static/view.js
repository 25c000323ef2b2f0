// Which part of a picture fills a canvas. Picture points are [x, y] with pixel centres at integers.

export class View {
  constructor(centre, scale, width, height) {
    Object.assign(this, { centre, scale, width, height });
  }

  toScreen([x, y]) {
    return [
      (x - this.centre[0]) * this.scale + this.width / 2,
      (y - this.centre[1]) * this.scale + this.height / 2,
    ];
  }

  toPicture([x, y]) {
    return [
      (x - this.width / 2) / this.scale + this.centre[0],
      (y - this.height / 2) / this.scale + this.centre[1],
    ];
  }

  /** How far in x each copy of a picture in sight is shifted: a full panorama repeats past its seam. */
  turns({ width, wraps }, margin = 0) {
    if (!wraps) return [0];
    const [first, last] = [0, this.width].map((x) => Math.floor((this.toPicture([x, 0])[0] + 0.5) / width));
    return Array.from(
      { length: last - first + 1 + 2 * margin },
      (_, turn) => (first - margin + turn) * width,
    );
  }
}

/** The copy of a point that lies nearest to `x`. */
export function nearestCopy([pointX, pointY], x, { width, wraps }) {
  return [wraps ? pointX - Math.round((pointX - x) / width) * width : pointX, pointY];
}

/** The point on the picture itself, or null if it lies off it. */
export function onPicture(point, picture) {
  const [x, y] = nearestCopy(point, (picture.width - 1) / 2, picture);
  return x >= -0.5 && y >= -0.5 && x <= picture.width - 0.5 && y <= picture.height - 0.5 ? [x, y] : null;
}

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
