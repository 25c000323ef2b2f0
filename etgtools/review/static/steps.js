// The list of every stored step, whoever made it and whenever. Each can be withdrawn, and restored.

import { ask } from "./api.js";
import { performSoon } from "./commands.js";
import { byId, element } from "./page.js";
import { setStanding } from "./study.js";

const PAGE = 200;
const dialog = byId("steps");

/** `showAgain` brings the page behind the list up to date. */
export async function openSteps(showAgain) {
  let shown = PAGE;

  function row({ id, made, text, stands }) {
    const onclick = () =>
      performSoon(async () => {
        await setStanding(id, !stands);
        await fill();
        byId(`step-${id}`).focus();
        await showAgain();
      });
    return element(
      "li",
      { className: stands ? "" : "withdrawn" },
      element("time", {}, made ? new Date(made).toLocaleString() : ""),
      element("span", {}, text),
      element("button", { type: "button", id: `step-${id}`, onclick }, stands ? "Withdraw" : "Restore"),
    );
  }

  async function fill() {
    const steps = await ask("steps");
    const onclick = () => performSoon(() => ((shown += PAGE), fill()));
    const more =
      steps.length > shown ? [element("button", { type: "button", onclick }, "Show older steps")] : [];
    const rows = steps.length ? steps.slice(0, shown).map(row) : ["Nothing has been stored yet."];
    dialog.querySelector("ul").replaceChildren(...rows, ...more);
  }

  await fill();
  dialog.showModal();
}
