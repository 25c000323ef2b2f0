// Frames of a scene video, fetched a little ahead of the one on show.

import { request } from "./api.js";

const [FIRST_CLIP, CLIP, AHEAD] = [3, 8, 16];

/** Each frame has its number, its times, its gaze, its outline and a `bitmap`. */
export async function fetchClip(index, query) {
  const content = await (
    await request(`recordings/${index}/clip?${new URLSearchParams(query)}`)
  ).arrayBuffer();
  let end = 4 + new DataView(content).getUint32(0);
  const frames = JSON.parse(new TextDecoder().decode(content.slice(4, end)));
  const decoding = frames.map(async (frame) => {
    const picture = new Blob([content.slice(end, (end += frame.size))], { type: "image/jpeg" });
    return { ...frame, bitmap: frame.size ? await createImageBitmap(picture) : null };
  });
  return Promise.all(decoding);
}

/** Every `step`-th frame after the number `after`. Take them from the front of `frames`. */
export class FrameQueue {
  frames = [];
  error = null;
  #fetching = false;
  #count = FIRST_CLIP;

  constructor(recording, after, step) {
    Object.assign(this, { recording, step, next: after + step });
  }

  get ended() {
    return this.next >= this.recording.frame_count && !this.frames.length;
  }

  async fill() {
    if (this.#fetching || this.frames.length >= AHEAD || this.next >= this.recording.frame_count) return;
    this.#fetching = true;
    try {
      this.frames.push(
        ...(await fetchClip(this.recording.index, { first: this.next, count: this.#count, step: this.step })),
      );
      this.next += this.#count * this.step;
      [this.#count, this.#fetching] = [CLIP, false];
    } catch (error) {
      this.error = error;
    }
  }
}
