// The slider through the first iterations. A rectangle is [top, bottom, left, right], with both ends included.

const PART_HUES = { new: hue(0), retained: hue(2), repeated: hue(1), padding: hue(7) };
const PLAY_MILLISECONDS = 600;

const partName = (kind, { role }) => (kind !== "repeated" ? kind : role === "fused" ? "recomputed" : "refetched");
const rectanglesOf = (frame) => Object.values(frame.parts).flatMap((part) => part.rectangles);

/** [first, end) for the rows and the columns: the whole rank, unless the steps shown reach little of it. */
function viewOf(tensor) {
  const rectangles = tensor.frames.flatMap(rectanglesOf);
  return tensor.axes.map(({ first, last }, axis) => {
    const low = least(rectangles.map((sides) => sides[2 * axis]));
    const high = greatest(rectangles.map((sides) => sides[2 * axis + 1]));
    return rectangles.length > 0 && 4 * (high + 1 - low) < last + 1 - first ? [low, high + 1] : [first, last + 1];
  });
}

function tilePicture(tensor, view, step, width) {
  const [rows, columns] = view.map(([first, end]) => Math.max(end - first, 1));
  const rowNames = tensor.axes[0].rank === null ? [] : [view[0][0], view[0][1] - 1].map(String);
  const left = 6 + CHARACTER_WIDTH * greatest([2, ...rowNames.map(({ length }) => length)]);
  const [right, top] = [width - 1, 4];
  // Cells are square where that leaves the picture a readable height.
  const bottom = top + Math.min(Math.max(((right - left) * rows) / columns, rows > 1 ? 72 : 28), right - left, 200);
  const x = scale({ ends: [view[1][0], view[1][0] + Math.max(columns, 1e-9 * view[1][0])] }, left, right);
  const y = scale({ ends: [view[0][0], view[0][0] + Math.max(rows, 1e-9 * view[0][0])] }, top, bottom);
  const outline = (rectangles) =>
    rectangles
      .map(([a, b, c, d]) => `M${x(c)} ${y(a)}h${Math.max(x(d + 1) - x(c), 1)}v${Math.max(y(b + 1) - y(a), 1)}H${x(c)}z`)
      .join("");
  const cuts = (cells, length) => (length / cells < 5 ? [] : Array.from({ length: cells - 1 }, (_, cell) => ((cell + 1) * length) / cells));
  const cells = [
    ...cuts(rows, bottom - top).map((at) => `M${left} ${top + at}H${right}`),
    ...cuts(columns, right - left).map((at) => `M${left + at} ${top}V${bottom}`),
  ];
  const parts = Object.entries(tensor.frames[step].parts).map(([kind, { rectangles }]) =>
    svg("path", { d: outline(rectangles), fill: PART_HUES[kind], "data-part": partName(kind, tensor) }),
  );
  const label = (text, attributes) => svg("text", attributes, String(text));
  return svg(
    "svg",
    { width, height: bottom + 18, role: "img", "aria-label": `The tile of ${tensor.name}` },
    svg("rect", { class: "plane", x: left, y: top, width: right - left, height: bottom - top }),
    svg("path", { class: "earlier", d: outline(tensor.frames.slice(0, step).flatMap(rectanglesOf)) }),
    parts,
    svg("path", { class: "cells", d: cells.join("") }),
    rowNames.length > 0 && [
      label(rowNames[0], { x: left - 4, y: top + 9, "text-anchor": "end" }),
      rows > 1 && [
        label(fitted(tensor.axes[0].rank, left), { class: "strong", x: left - 4, y: (top + bottom) / 2 + 4, "text-anchor": "end" }),
        label(rowNames[1], { x: left - 4, y: bottom - 1, "text-anchor": "end" }),
      ],
    ],
    tensor.axes[1].rank !== null && [
      label(view[1][0], { x: left, y: bottom + 13 }),
      label(fitted(tensor.axes[1].rank, 70), { class: "strong", x: (left + right) / 2, y: bottom + 13, "text-anchor": "middle" }),
      label(view[1][1] - 1, { x: right, y: bottom + 13, "text-anchor": "end" }),
    ],
  );
}

/** Says in what ways the picture is less than the tile. */
function tileCaveats(tensor, view, frame) {
  const ranks = tensor.axes.map(({ rank }) => rank);
  const grains = Object.values(frame.parts).flatMap(({ grain }) => (grain[0] * grain[1] > 1 ? [grain.join(" × ")] : []));
  const zoomed = tensor.axes.filter(({ first, last }, axis) => view[axis][0] > first || view[axis][1] <= last);
  return [
    tensor.ranks.length > 2 && `Projected onto ${ranks.join(" and ")}.`,
    !frame.is_box && "Not a box: the ranges are those around it.",
    grains.length > 0 && `Drawn in cells of ${[...new Set(grains)].join(" and ")}, each filled if it has any value.`,
    ...zoomed.map(({ rank, first, last }) => `Zoomed in: ${rank} runs from ${first} to ${last}.`),
  ];
}

function tilePanel(tensor, currentStep) {
  const view = viewOf(tensor);
  const kinds = Object.keys(PART_HUES).filter((kind) => tensor.frames.some(({ parts }) => parts[kind]));
  const place = `${tensor.role}, ${tensor.is_held ? "in" : "straight to"} ${tensor.component}`;
  const picture = chart((width) => {
    const frame = tensor.frames[currentStep()];
    const tally = (kind) => {
      const line = pair([swatch(PART_HUES[kind]), partName(kind, tensor)], count(frame.parts[kind]?.values ?? 0));
      line.classList.toggle("none", !frame.parts[kind]);
      return line;
    };
    const ranges = Object.keys(frame.parts).length === 0 ? "not needed" : frame.box.map((range, rank) => `${tensor.ranks[rank]} ${range}`).join(", ");
    return html(
      "div",
      { class: "panel" },
      html("p", {}, html("b", {}, tensor.name), html("span", { class: "soft" }, ` ${place}`)),
      tilePicture(tensor, view, currentStep(), width),
      html("code", {}, ranges),
      kinds.map(tally),
      note(tileCaveats(tensor, view, frame).filter(Boolean).join(" ")),
    );
  });
  picture.dataset.tensor = tensor.name;
  return picture;
}

/** Whether the first step brings a tile that then just stays. */
function stays({ role, frames }) {
  const isKept = ({ box, parts }) => Object.keys(parts).join() === "retained" && String(box) === String(frames[0].box);
  return role !== "fused" && frames.length > 1 && frames.slice(1).every(isKept);
}

function stepper(steps, show) {
  let timer = null;
  const slider = html("input", { type: "range", min: 0, max: steps - 1, value: 0, "aria-label": "Step" });
  const advance = () => {
    if (!slider.isConnected) return stop();
    slider.value = (slider.valueAsNumber + 1) % steps;
    show(slider.valueAsNumber);
  };
  const stop = () => {
    clearInterval(timer);
    timer = null;
    refill(button, "Play");
  };
  const play = () => {
    timer = setInterval(advance, PLAY_MILLISECONDS);
    refill(button, "Pause");
  };
  const button = html("button", { click: () => (timer === null ? play() : stop()) }, "Play");
  slider.addEventListener("input", () => {
    stop();
    show(slider.valueAsNumber);
  });
  return html("div", { class: "stepper", hidden: steps < 2 }, button, slider);
}

function sceneCaption(scene, resting) {
  const hasFusion = DATA.tiles.scenes.some(({ einsums }) => einsums.length > 1);
  return note(
    !hasFusion && "No einsums share a loop, so these are the tiles that each fetches on its own. ",
    "Grey is what earlier steps needed. ",
    resting.length > 0 && `Staying in place through these steps: ${resting.map(({ name }) => name).join(", ")}. `,
    scene.loops.some(({ spatial }) => spatial) &&
      "Spatial iterations run at once but are shown in turn; multicast may save what is shown as refetched. ",
    scene.tensors_left_out > 0 && `Not drawn: ${counted(scene.tensors_left_out, "more tensor")}. `,
    DATA.tiles.scenes_left_out > 0 && `Not listed: ${count(DATA.tiles.scenes_left_out)} more einsums or groups of them.`,
  );
}

function sceneView(scene) {
  markLoops(scene.loops);
  if (scene.failure) return note(`These tiles cannot be drawn: ${scene.failure}.`);
  const shown = scene.iterations.length;
  const resting = scene.tensors.every(stays) ? [] : scene.tensors.filter(stays);
  let step = 0;
  const panels = scene.tensors.filter((tensor) => !resting.includes(tensor)).map((tensor) => tilePanel(tensor, () => step));
  const position = html("p", { class: "step" });
  const show = (next) => {
    step = next;
    const numbers = scene.loops.map(({ variable }, place) => `${variable} #${scene.iterations[step][place]}`);
    refill(
      position,
      html("b", {}, `Step ${step + 1} of ${count(scene.steps)}`),
      numbers.length > 0 && `: ${numbers.join(", ")}`,
      shown < scene.steps && html("span", { class: "soft" }, ` (the slider has the first ${shown})`),
    );
    for (const panel of panels) panel.redraw();
  };
  show(0);
  return [stepper(shown, show), position, html("div", { class: "panels" }, panels), sceneCaption(scene, resting)];
}

function tilesCard() {
  const { scenes, failure } = DATA.tiles;
  if (scenes.length === 0) return card("tiles", "Tiles", null, note(`No tiles can be drawn: ${failure}`));
  const stage = html("div", {}, sceneView(scenes[0]));
  const names = scenes.map(({ einsums, loops }) =>
    fitted(namesOf(einsums) + (loops.length > 0 ? ` over ${loops.map(({ variable }) => variable).join(", ")}` : ""), 400),
  );
  const choose = (place) => mount(refill(stage), sceneView(scenes[place]));
  const controls = scenes.length > 1 ? chooser("Einsums", names, 0, choose) : html("span", { class: "soft" }, names[0]);
  return card("tiles", "Tiles, step by step", controls, stage);
}
