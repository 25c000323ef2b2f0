// The reviewer's own labels, such as person or phone, for gaze on something that is not in the picture.

import { performSoon } from "./commands.js";
import { answerEntry } from "./fixations.js";
import { byId, counted } from "./page.js";
import { current } from "./stage.js";
import { study } from "./study.js";

const KEYS = [..."qwertui"];
const dialog = byId("label-dialog");

export const isOff = ({ status }) => ["occluded", "outside"].includes(status);

/** The fixation on show and, if it is off the picture, the unanswered ones of that status on both sides. */
export function run() {
  const { recording, row, fixation } = current;
  const belongs = (other) =>
    recording.fixations[other]?.status === fixation.status && !recording.answers[other];
  let [first, last] = [row, row];
  while (isOff(fixation) && belongs(row) && belongs(first - 1)) first--;
  while (isOff(fixation) && belongs(row) && belongs(last + 1)) last++;
  return Array.from({ length: last - first + 1 }, (_, step) => first + step);
}

/** `record` stores entries and goes on. With Shift a key labels only the fixation on show. */
export function labelCommands(record) {
  function give(label, alone) {
    const { recording, row, fixation } = current;
    const isOutside = (recording.answers[row]?.verdict ?? fixation.status) === "outside";
    const entry = (other) => answerEntry("fixation", recording, other, isOutside ? "outside" : "occluded");
    return record((alone ? [row] : run()).map((other) => ({ ...entry(other), label })));
  }

  function askForLabel(alone) {
    byId("label-for").textContent = counted(alone ? 1 : run().length, "fixation");
    byId("label-name").value = "";
    byId("label-names").replaceChildren(...study.labels.map((label) => new Option(label)));
    dialog.querySelector("form").onsubmit = () => {
      const typed = byId("label-name").value.trim();
      const known = study.labels.find((label) => label.toLowerCase() === typed.toLowerCase());
      if (typed) performSoon(() => give(known ?? typed, alone));
    };
    dialog.showModal();
  }

  return [
    { key: "l", label: "Label…", run: askForLabel },
    ...KEYS.map((key, place) => ({
      key,
      label: () => study.labels[place],
      run: (alone) => give(study.labels[place], alone),
    })),
  ];
}
