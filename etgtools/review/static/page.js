// Small things that every part of the page shows. Users' names only ever go in as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showHint(text) {
  byId("hint").textContent = text;
}

export function showError(text) {
  Object.assign(byId("error"), { textContent: text, hidden: !text });
}

/** Something worth knowing that is no fault. */
export function showNotice(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

export function showSaved(text, failed = false) {
  Object.assign(byId("saved"), { textContent: text, className: failed ? "failed" : "" });
}

export function showProgress(done, total, noun) {
  byId("progress").textContent = total ? `${done} of ${total} ${noun}` : "nothing doubtful";
  byId("progress-bar").value = total ? done / total : 1;
}

export function showProblems(problems) {
  const box = byId("problems");
  box.hidden = !problems.length;
  box.querySelector("summary").textContent = counted(problems.length, "warning");
  box.querySelector("ul").replaceChildren(...problems.map((text) => element("li", {}, text)));
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const seconds = (timeMs) => `${(timeMs / 1000).toFixed(2)} s`;

/** A 2D context at the screen's own resolution, cleared, that draws in CSS pixels. */
export function freshContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((px) =>
    Math.round(px * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  return context;
}

/** By how much a turn of the wheel magnifies. A pinch on a touchpad arrives as small turns with Ctrl held. */
export function wheelZoom({ deltaY, deltaMode, ctrlKey }) {
  const turnPx = deltaY * (deltaMode ? 30 : 1) * (ctrlKey ? 4 : 1);
  return 2 ** (-Math.max(-200, Math.min(200, turnPx)) / 350);
}

const DRAG_THRESHOLD_PX = 4;

/** `grab` is told of each press, and may return {move, drop, click}, which are told of what follows. */
export function onDrag(target, grab) {
  target.addEventListener("pointerdown", (press) => {
    const held = press.button === 0 && press.isPrimary && grab(press);
    if (!held) return;
    const pressed = new AbortController();
    const listen = (type, listener) =>
      target.addEventListener(type, (event) => event.isPrimary && listener(event), {
        signal: pressed.signal,
      });
    let dragged = false;
    target.setPointerCapture(press.pointerId);
    listen("pointermove", (event) => {
      dragged ||=
        Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > DRAG_THRESHOLD_PX;
      if (dragged) held.move(event);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      listen(type, (event) => {
        pressed.abort();
        (dragged ? held.drop : held.click)?.(event);
      });
    }
  });
}
