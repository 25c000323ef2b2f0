// What this tab remembers over a reload.

const KEY = `review ${location.pathname}`;

/** `undo` and `redo` are the tab's own steps. `moment` and `drawing` are where it was looking. */
export const memory = JSON.parse(sessionStorage.getItem(KEY)) ?? { undo: [], redo: [] };

export function remember(fields) {
  sessionStorage.setItem(KEY, JSON.stringify(Object.assign(memory, fields)));
}
