// Runs one command at a time, from a key or from its button in the bar that always lists them.
//
// A command is {key, label, run, enabled?}, where `key` is a KeyboardEvent's.

import { byId, element, showError } from "./page.js";

const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", Escape: "Esc", Delete: "Del" };
let commands = [];
let buttons = [];
let busy = false;
let afterEach = () => {};

export const isBusy = () => busy;

export function onSettled(listener) {
  afterEach = listener;
}

/** What is pressed during a task is dropped, not queued: it would land on an item nobody has seen. */
export async function perform(task) {
  if (busy) return;
  busy = true;
  document.body.ariaBusy = "true";
  try {
    await task();
  } catch (error) {
    showError(error.message);
  }
  busy = false;
  document.body.ariaBusy = "false";
  settle();
}

export function settle() {
  if (busy) return;
  afterEach();
  if (!busy) commands.forEach((command, index) => (buttons[index].disabled = !isEnabled(command)));
}

const isEnabled = (command) => command.enabled?.() ?? !command.enabled;

export function keyButton({ key, label, run }) {
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  const onclick = ({ currentTarget, detail }) => {
    currentTarget.blur(); // Or the next Enter would press it again.
    if (detail < 2) perform(run);
  };
  return element("button", { type: "button", onclick }, element("kbd", {}, name), label);
}

/** `unlisted` commands have their buttons elsewhere. */
export function setCommands(listed, unlisted) {
  commands = [...listed, ...unlisted];
  buttons = commands.map(keyButton);
  byId("keys").replaceChildren(...buttons.slice(0, listed.length));
}

function keyOf({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  const plain = key.length === 1 ? key.toLowerCase() : key.replace("Backspace", "Delete");
  if (altKey) return null;
  if (!ctrlKey && !metaKey) return plain;
  return { z: shiftKey ? "y" : "z", y: "y" }[plain];
}

addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=checkbox]), select")) return;
  if (event.key === "Enter" && event.target.matches("button, summary")) return;
  const command = commands.find(({ key }) => key === keyOf(event));
  if (!command) return;
  event.preventDefault();
  if (!event.repeat && !busy && isEnabled(command)) perform(command.run);
});
