// Runs one command at a time, from a key or from its button in the bar that always lists them.
//
// A command is {key, label, run, enabled?, pressed?}. `key` is a KeyboardEvent's, and `run` is told whether
// Shift was held. `label` may be a function, and a command whose label is empty is not on offer.

import { byId, element, showError } from "./page.js";

const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", Escape: "Esc", Delete: "Del", " ": "Space" };
let commands = [];
let buttons = [];
let busy = false;
let afterEach = () => {};
const waiting = [];

export const isBusy = () => busy;

export function onSettled(listener) {
  afterEach = listener;
}

/** What is pressed during a task is dropped, not queued: it would land on an item nobody has seen. */
export async function perform(task) {
  if (busy) return;
  busy = true;
  document.body.ariaBusy = "true";
  for (; task; task = waiting.shift()) {
    try {
      await task();
    } catch (error) {
      showError(error.message);
    }
  }
  busy = false;
  document.body.ariaBusy = "false";
  settle();
}

/** For work that means the same whenever it is done, and must not be lost, such as a drawn shape. */
export function performSoon(task) {
  if (busy) waiting.push(task);
  else perform(task);
}

export function settle() {
  if (busy) return;
  afterEach();
  if (!busy) commands.forEach((command, index) => updateButton(buttons[index], command));
}

const labelOf = ({ label }) => (typeof label === "function" ? label() : label);
const isEnabled = (command) => Boolean(labelOf(command)) && (!command.enabled || Boolean(command.enabled()));

function updateButton(button, command) {
  Object.assign(button, { disabled: !isEnabled(command), hidden: !labelOf(command) });
  button.lastChild.textContent = labelOf(command);
  button.ariaPressed = command.pressed?.() ?? null;
}

function start(command, shift) {
  if (command.waits) performSoon(() => isEnabled(command) && command.run(shift));
  else if (!busy && isEnabled(command)) perform(() => command.run(shift));
}

export function keyButton(command) {
  const { key } = command;
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  const onclick = ({ currentTarget, detail, shiftKey }) => {
    if (detail) currentTarget.blur(); // Or the next Enter would press it again.
    if (detail < 2) start(command, shiftKey);
  };
  const text = element("span", {}, typeof command.label === "string" ? command.label : "");
  return element("button", { type: "button", onclick }, element("kbd", {}, name), text);
}

/** `unlisted` commands have their buttons elsewhere. */
export function setCommands(listed, unlisted) {
  commands = [...listed, ...unlisted];
  buttons = commands.map(keyButton);
  byId("keys").replaceChildren(...buttons.slice(0, listed.length));
}

function keyOf({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  const plain = key.length === 1 ? key.toLowerCase().replace("=", "+") : key.replace("Backspace", "Delete");
  if (altKey) return null;
  if (!ctrlKey && !metaKey) return plain;
  return { z: shiftKey ? "y" : "z", y: "y" }[plain];
}

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || document.querySelector("dialog[open]")) return;
  if (["Enter", " "].includes(event.key) && event.target.matches("button, summary")) return;
  const command = commands.find(({ key }) => key === keyOf(event));
  if (!command) return;
  event.preventDefault();
  if (!event.repeat || command.repeats) start(command, event.shiftKey);
});
