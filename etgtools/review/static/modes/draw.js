// Draw, name and edit the regions or the text mask of a location.

import { ask } from "../api.js";
import { perform, settle } from "../commands.js";
import { Editor } from "../editor.js";
import { byId, counted, element, showHint } from "../page.js";
import { PanoramaPicture } from "../pictures.js";
import { bounds, contains, middle, tidied } from "../polygons.js";
import { current, panorama, showStatus } from "../stage.js";
import { save, study } from "../study.js";

const [nameBox, erasesBox] = [byId("shape-name"), byId("shape-erases")];
let index = null;

const location = () => study.locations[index];
const newId = () =>
  crypto.getRandomValues(new Uint32Array(2)).reduce((id, part) => id + part.toString(16), "");

/** `mode` is "regions" or "text". */
export function drawingMode(mode) {
  const isText = mode === "text";
  const isOwn = ({ layer }) => (layer !== "region") === isText;
  const place = () => ({ mode, index });
  const textLayer = () => (erasesBox.checked ? "not_text" : "text");

  function store(shapes) {
    const entries = shapes.map(({ id, layer, name, points_px }) => {
      const points = points_px.length ? tidied(points_px, panorama.picture) : [];
      return { kind: "shape", location: location().name, id, layer, name, points_px: points };
    });
    return save(entries, place());
  }

  function freeName() {
    let number = 1;
    while (editor.shapes.some(({ name }) => name === `region ${number}`)) number++;
    return `region ${number}`;
  }

  async function create(points_px) {
    const shape = {
      id: newId(),
      layer: isText ? textLayer() : "region",
      name: isText ? "" : freeName(),
      points_px,
    };
    await store([shape]);
    Object.assign(editor, { corners: null, selectedId: shape.id });
    if (isText) return;
    Object.assign(nameBox, { disabled: false, value: shape.name });
    nameBox.focus();
    nameBox.select();
  }

  async function addDraft() {
    showHint("Looking for text…");
    const outlines = await ask(`locations/${index}/draft`);
    const isDrawn = (points) =>
      editor.shapes.some(({ points_px }) => contains(points_px, middle(...bounds(points)), panorama.picture));
    const fresh = outlines.filter((points) => !isDrawn(points));
    if (!fresh.length) throw new Error("The detector finds no further text here.");
    await store(fresh.map((points_px) => ({ id: newId(), layer: "text", name: "", points_px })));
  }

  const editor = new Editor(panorama, {
    create: (points) => perform(() => create(points)),
    reshape: (shape, points_px) => perform(() => store([{ ...shape, points_px }])),
    select(shape) {
      editor.selectedId = shape?.id;
      settle();
    },
  });

  function listItem(shape, number) {
    const onclick = () => {
      const [[left, top], [right, bottom]] = bounds(shape.points_px);
      const scale = panorama.fitScale({ width: right - left + 1, height: bottom - top + 1 }) / 3;
      panorama.show(panorama.picture, middle([left, top], [right, bottom]), Math.min(scale, 2));
      editor.listener.select(shape);
    };
    const text = shape.name || `${shape.layer === "text" ? "text" : "erased"} ${number + 1}`;
    return element("li", { onclick, ariaCurrent: shape === editor.selected }, text);
  }

  function hint() {
    if (editor.corners)
      return "Click each corner, then press Enter or click the first one. Drag to turn, also across the seam.";
    if (editor.selected)
      return "Drag a corner, the middle of an edge or the whole shape. Double-click a corner to remove it.";
    return "Click to start a polygon, or hold Shift and drag a box. Click a shape to edit it.";
  }

  const change = (fields) => editor.selected && perform(() => store([{ ...editor.selected, ...fields }]));

  return {
    label: isText ? "Text mask" : "Regions",
    place,
    async enter(wanted) {
      index = wanted?.index ?? index ?? current.recording?.location ?? 0;
      Object.assign(editor, { shapes: [], fixed: [], corners: null, selectedId: null });
      panorama.tool = editor;
      if (!wanted || panorama.picture?.index !== index) {
        const picture = new PanoramaPicture(location());
        panorama.show(picture, undefined, picture.wraps ? panorama.canvas.clientHeight / picture.height : 0);
      }
      byId("location").value = index;
      byId("place").textContent = location().name;
      byId("shape-form").onsubmit = (event) => {
        event.preventDefault();
        nameBox.blur();
      };
      nameBox.onchange = () => change({ name: nameBox.value.trim() });
      erasesBox.onchange = () => change({ layer: textLayer() });
      editor.fixed = await ask(`locations/${index}/outlines/${mode}`);
    },
    refresh() {
      editor.shapes = location().shapes.filter(isOwn);
      nameBox.disabled = !editor.selected;
      if (document.activeElement !== nameBox) nameBox.value = editor.selected?.name ?? "";
      if (editor.selected) erasesBox.checked = editor.selected.layer === "not_text";
      byId("shapes").replaceChildren(...editor.shapes.map(listItem));
      showStatus(
        counted(editor.shapes.length, "shape") +
          (editor.fixed.length ? "; dashed ones come from the study's files" : ""),
      );
      showHint(hint());
      panorama.redraw();
    },
    commands: [
      { key: "p", label: "New polygon", run: () => Object.assign(editor, { corners: [], selectedId: null }) },
      {
        key: "Enter",
        label: "Close the polygon",
        enabled: () => editor.corners?.length >= 3,
        run: () => create(editor.corners),
      },
      {
        key: "Escape",
        label: "Cancel",
        run: () => Object.assign(editor, { corners: null, selectedId: null }),
      },
      {
        key: "Delete",
        label: "Delete",
        enabled: () => Boolean(editor.corners?.length || editor.selected),
        run: () => editor.corners?.pop() ?? store([{ ...editor.selected, points_px: [] }]),
      },
      ...(isText ? [{ key: "d", label: "Add the detector's draft", run: addDraft }] : []),
    ],
  };
}
