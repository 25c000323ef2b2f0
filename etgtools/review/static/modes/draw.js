// Draw, name and edit the regions or the text mask of a location.

import { ask } from "../api.js";
import { performSoon, settle } from "../commands.js";
import { Editor } from "../editor.js";
import { memory, remember } from "../memory.js";
import { byId, counted, element, showHint, showNotice, showSaved } from "../page.js";
import { PanoramaPicture } from "../pictures.js";
import { bounds, contains, middle, overlap, thickness, tidied } from "../polygons.js";
import { panorama, showStatus } from "../stage.js";
import { save, study } from "../study.js";

const nameBox = byId("shape-name");
const TYPING_PAUSE_MS = 1500;
let index = null;

const location = () => study.locations[index];
const newId = () =>
  crypto.getRandomValues(new Uint32Array(2)).reduce((id, part) => id + part.toString(16), "");

const KINDS = {
  regions: { label: "Regions", layers: ["region"] },
  text: { label: "Text mask", layers: ["text", "not_text"] },
  blur: { label: "Blur", layers: ["blur"] },
};

/** `mode` is a key of KINDS. */
export function drawingMode(mode) {
  const [isText, isNamed, { label, layers }] = [mode === "text", mode === "regions", KINDS[mode]];
  const ownShapes = () => location().shapes.filter(({ layer }) => layers.includes(layer));
  const place = () => ({ mode, index, selectedId: editor.selectedId });
  let layer = layers[0];
  let typing = null;

  async function store(shapes) {
    const entries = shapes.map(({ id, layer, name, points_px, drafted }) => {
      const points = points_px.length ? tidied(points_px, panorama.picture) : [];
      return { kind: "shape", location: location().name, id, layer, name, points_px: points, drafted };
    });
    await save(entries, place());
    editor.shapes = ownShapes();
  }

  function storeOutline(shape, points_px) {
    if (thickness(points_px) * panorama.view.scale < 1)
      throw new Error("That shape has no area, so it was not saved.");
    return store([{ ...shape, points_px }]);
  }

  function freeName() {
    let number = 1;
    while (editor.shapes.some(({ name }) => name === `region ${number}`)) number++;
    return `region ${number}`;
  }

  async function create(points_px) {
    const id = newId();
    await storeOutline({ id, layer, name: isNamed ? freeName() : "" }, points_px);
    if (editor.corners === points_px) editor.corners = null;
    if (!editor.corners) editor.selectedId = id;
  }

  /** A name is remembered as it is typed, and stored at the first pause, so that a reload cannot lose it. */
  async function storeName() {
    clearTimeout(typing);
    const { id, name } = memory.typed ?? {};
    const shape = location().shapes.find((other) => other.id === id);
    remember({ typed: null });
    if (shape && name && name !== shape.name) await store([{ ...shape, name }]);
    else if (shape) showSaved("");
  }

  async function addDraft() {
    showHint("Looking for text…");
    const isDrawn = ({ points_px: points }) =>
      editor.shapes.some(({ points_px }) => contains(points_px, middle(...bounds(points)), panorama.picture));
    const fresh = (await ask(`locations/${index}/draft`)).filter((shape) => !isDrawn(shape));
    if (!fresh.length) throw new Error("The detector finds no further text here.");
    await store(fresh.map((shape) => ({ ...shape, layer: "text", name: "", drafted: true })));
  }

  const editor = new Editor(panorama, {
    create: (points) => performSoon(() => create(points)),
    reshape: (shape, points) => performSoon(() => storeOutline(shape, points)),
    select(shape) {
      editor.selectedId = shape?.id;
      settle();
    },
  });

  function listItem(id) {
    const onclick = ({ detail, currentTarget }) => {
      const shape = editor.shapes.find((other) => other.id === id);
      const [[left, top], [right, bottom]] = bounds(shape.points_px);
      const scale = panorama.fitScale({ width: right - left + 1, height: bottom - top + 1 }) / 3;
      panorama.show(panorama.picture, middle([left, top], [right, bottom]), Math.min(scale, 2));
      if (detail) currentTarget.blur();
      editor.corners = null;
      editor.listener.select(shape);
    };
    return element("li", {}, element("button", { type: "button", onclick }));
  }

  /** The buttons stay while the shapes do, or a click or a Tab on its way to one would be lost. */
  function fillList() {
    const list = byId("shapes");
    const ids = editor.shapes.map(({ id }) => id);
    if (list.dataset.of !== [mode, ...ids].join()) list.replaceChildren(...ids.map(listItem));
    list.dataset.of = [mode, ...ids].join();
    editor.shapes.forEach((shape, number) => {
      const button = list.children[number].firstChild;
      const text = shape.name || `${shape.layer.replace("not_text", "eraser")} ${number + 1}`;
      if (button.textContent !== text) button.textContent = text;
      button.ariaCurrent = shape === editor.selected;
    });
  }

  /** What the selected region's name and place will mean for the tables. */
  function notices() {
    const shape = editor.selected;
    if (!isNamed || !shape) return [];
    const others = [...editor.fixed, ...editor.shapes].filter(({ name }) => name !== shape.name);
    const isAlike = (name) => name !== shape.name && name.toLowerCase() === shape.name.toLowerCase();
    const [target, twin] = [location().targets, others.map(({ name }) => name)].map((names) =>
      names.find(isAlike),
    );
    const under = others.filter(({ points_px }) => overlap(shape.points_px, points_px, panorama.picture));
    const names = [...new Set(under.map(({ name }) => `“${name}”`))].slice(0, 4).join(", ");
    return [
      target && `The study's search target is “${target}”. Letter case matters, so this is not that region.`,
      !target && twin && `There is also a region “${twin}”. Letter case matters, so they count as two.`,
      names && `“${shape.name}” overlaps ${names}. A fixation in both counts only for the smaller region.`,
    ];
  }

  function hint() {
    if (editor.corners)
      return "Click each corner, then press Enter or click the first one. Drag to turn, also across the seam.";
    if (editor.selected)
      return "Drag a corner, the middle of an edge or the whole shape. Double-click a corner to remove it.";
    if (mode === "blur")
      return "Draw round faces and number plates. An anonymous export blurs them on this picture.";
    return "Click to start a polygon, or hold Shift and drag a box. Click a shape to edit it.";
  }

  function name() {
    Object.assign(nameBox, { disabled: false, value: editor.selected.name });
    nameBox.focus();
    nameBox.select();
  }

  const tool = (key, text, own) => ({
    key,
    label: text,
    pressed: () => layer === own,
    run: () => ((layer = own), (editor.selectedId = null), (editor.drawsOver = own === "not_text")),
  });

  const commands = [
    ...(isText ? [tool("t", "Draw text", "text"), tool("e", "Erase", "not_text")] : []),
    { key: "p", label: "New polygon", run: () => Object.assign(editor, { corners: [], selectedId: null }) },
    {
      key: "Enter",
      label: () => (editor.selected && isNamed ? "Name it" : "Close the polygon"),
      enabled: () => editor.corners?.length >= 3 || (editor.selected && isNamed),
      run: () => (editor.corners ? create(editor.corners) : name()),
    },
    { key: "Escape", label: "Cancel", run: () => Object.assign(editor, { corners: null, selectedId: null }) },
    {
      key: "Delete",
      label: "Delete",
      enabled: () => editor.corners?.length || editor.selected,
      run: () => editor.corners?.pop() ?? store([{ ...editor.selected, points_px: [] }]),
    },
    ...(isText ? [{ key: "d", label: "Add the detector's draft", run: addDraft }] : []),
  ];

  return {
    label,
    keeps: "drawing",
    place,
    async enter(wanted) {
      index = wanted?.index ?? panorama.picture?.index ?? 0;
      Object.assign(editor, { shapes: [], fixed: [], corners: null, selectedId: wanted?.selectedId });
      panorama.tool = editor;
      if (!wanted || panorama.picture?.index !== index) {
        const picture = new PanoramaPicture(location());
        panorama.show(picture, undefined, picture.wraps ? panorama.canvas.clientHeight / picture.height : 0);
      }
      byId("location").value = index;
      byId("place").textContent = location().name;
      byId("shape-form").onsubmit = (event) => (event.preventDefault(), nameBox.blur());
      nameBox.onblur = () => performSoon(storeName);
      nameBox.oninput = () => {
        remember({ typed: { id: editor.selectedId, name: nameBox.value.trim() } });
        showSaved("Saving…");
        clearTimeout(typing);
        typing = setTimeout(nameBox.onblur, TYPING_PAUSE_MS);
      };
      if (mode !== "blur") editor.fixed = await ask(`locations/${index}/outlines/${mode}`);
      performSoon(storeName);
    },
    canUndo: () => editor.corners?.length > 0,
    undo: () => editor.corners.pop(),
    refresh() {
      editor.shapes = ownShapes();
      nameBox.disabled = !editor.selected;
      if (document.activeElement !== nameBox) nameBox.value = editor.selected?.name ?? "";
      fillList();
      const dashed = editor.fixed.length ? "; dashed ones come from the study's files" : "";
      showStatus(counted(editor.shapes.length, "shape") + dashed);
      showNotice(notices().filter(Boolean).join(" "));
      showHint(hint());
      panorama.redraw();
    },
    commands: commands.map((command) => ({ ...command, waits: true })),
  };
}
