// The slider through the first iterations. A rectangle is [top, bottom, left, right], with both ends included.

const PART_HUES = { new: hue(0), retained: hue(2), repeated: hue(1), padding: hue(7) };
const PLAY_MILLISECONDS = 600;

const partName = (kind, { role }) =>
  kind !== "repeated" ? kind : role === "fused" ? "recomputed" : "refetched";
const rectanglesOf = (frame) => Object.values(frame.parts).flatMap((part) => part.rectangles);

/** [first, end) of some rectangles along the rows or the columns; [0, 0) of none. */
function reachOf(rectangles, axis) {
  if (rectangles.length === 0) return [0, 0];
  return [
    least(rectangles.map((sides) => sides[2 * axis])),
    greatest(rectangles.map((sides) => sides[2 * axis + 1])) + 1,
  ];
}

const lengthOf = ([first, end]) => end - first;

/** The whole of each rank, unless the steps shown reach little of it. */
function overview(tensor) {
  return tensor.axes.map(({ first, last }, axis) => {
    const reach = reachOf(tensor.frames.flatMap(rectanglesOf), axis);
    return lengthOf(reach) > 0 && 4 * lengthOf(reach) < last + 1 - first ? reach : [first, last + 1];
  });
}

/** The length that most of the tiles do not exceed. The first of a retained halo is often far longer. */
function usualLength({ frames }, axis) {
  const lengths = frames.map((frame) => lengthOf(reachOf(rectanglesOf(frame), axis))).filter(Boolean);
  return lengths.sort((a, b) => a - b)[Math.floor(0.8 * lengths.length)] ?? 0;
}

/** A few tiles' length around the tile of one step. */
function closeUp(tensor, step) {
  return tensor.axes.map(({ first, last }, axis) => {
    const reach = reachOf(rectanglesOf(tensor.frames[step]), axis);
    const length = Math.min(Math.max(4 * usualLength(tensor, axis), lengthOf(reach), 8), last + 1 - first);
    const start = Math.max(
      Math.min(reach[0] - Math.floor((length - lengthOf(reach)) / 2), last + 1 - length),
      first,
    );
    return [start, start + length];
  });
}

/** Whether a halo would be too thin to see in the overview. */
function hasThinHalo(tensor) {
  const hasHalo =
    tensor.role === "fused" && tensor.frames.some(({ parts }) => parts.retained || parts.repeated);
  return hasHalo && overview(tensor).some((view, axis) => lengthOf(view) > 12 * usualLength(tensor, axis));
}

const moves = ({ frames }) => new Set(frames.map(({ box }) => String(box)).filter(Boolean)).size > 1;

function tilePicture(tensor, view, step, width) {
  const [rows, columns] = view.map(([first, end]) => Math.max(end - first, 1));
  const rowNames = tensor.axes[0].rank === null ? [] : [view[0][0], view[0][1] - 1].map(String);
  const left = 6 + CHARACTER_WIDTH * greatest([2, ...rowNames.map(({ length }) => length)]);
  const [right, top] = [width - 1, 4];
  // Cells are square where that leaves the picture a readable height.
  const bottom =
    top +
    Math.min(
      Math.max(((right - left) * rows) / columns, rows > 1 ? 100 : 28),
      right - left,
      moves(tensor) || tensor.frames.length < 2 ? 200 : 72,
    );
  const x = scale({ ends: [view[1][0], view[1][0] + Math.max(columns, 1e-9 * view[1][0])] }, left, right);
  const y = scale({ ends: [view[0][0], view[0][0] + Math.max(rows, 1e-9 * view[0][0])] }, top, bottom);
  const outline = (rectangles) =>
    rectangles
      .map(
        ([a, b, c, d]) =>
          `M${x(c)} ${y(a)}h${Math.max(x(d + 1) - x(c), 1)}v${Math.max(y(b + 1) - y(a), 1)}H${x(c)}z`,
      )
      .join("");
  const cuts = (cells, length) =>
    length / cells < 5 ? [] : Array.from({ length: cells - 1 }, (_, cell) => ((cell + 1) * length) / cells);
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
        label(fitted(tensor.axes[0].rank, left), {
          class: "strong",
          x: left - 4,
          y: (top + bottom) / 2 + 4,
          "text-anchor": "end",
        }),
        label(rowNames[1], { x: left - 4, y: bottom - 1, "text-anchor": "end" }),
      ],
    ],
    tensor.axes[1].rank !== null && [
      label(view[1][0], { x: left, y: bottom + 13 }),
      label(fitted(tensor.axes[1].rank, 70), {
        class: "strong",
        x: (left + right) / 2,
        y: bottom + 13,
        "text-anchor": "middle",
      }),
      label(view[1][1] - 1, { x: right, y: bottom + 13, "text-anchor": "end" }),
    ],
  );
}

/** A column for each step, with the values of each part stacked in it. */
function stepStrip(tensor, step, width) {
  const height = 26;
  const total = ({ parts }) => sum(Object.values(parts).map(({ values }) => values));
  const y = scale({ ends: [0, greatest([1, ...tensor.frames.map(total)])] }, 0, height);
  const room = width / tensor.frames.length;
  const columns = tensor.frames.map(({ parts }, place) => {
    let base = height;
    const look = {
      x: place * room,
      width: room - (room > 4 ? 1.5 : 0.5),
      opacity: place === step ? 1 : 0.35,
    };
    return Object.entries(parts)
      .toReversed()
      .map(([kind, { values }]) => {
        base -= y(values);
        return svg("rect", { ...look, y: base, height: y(values), fill: PART_HUES[kind] });
      });
  });
  return svg(
    "svg",
    { class: "strip", width, height, role: "img", "aria-label": "The values of each step" },
    columns,
  );
}

/** Says in what ways the picture is less than the tile. */
function tileCaveats(tensor, view, frame) {
  const ranks = tensor.axes.map(({ rank }) => rank);
  const grains = Object.values(frame.parts).flatMap(({ grain }) =>
    grain[0] * grain[1] > 1 ? [grain.join(" × ")] : [],
  );
  const zoomed = tensor.axes.filter(
    ({ first, last }, axis) => view[axis][0] > first || view[axis][1] <= last,
  );
  return [
    tensor.ranks.length > 2 && `Projected onto ${ranks.join(" and ")}.`,
    !frame.is_box && "Not a box: the ranges are those around it.",
    grains.length > 0 &&
      `Drawn in cells of ${[...new Set(grains)].join(" and ")}, each filled if it has any value.`,
    zoomed.length > 0 &&
      `Zoomed in, from ${zoomed.map(({ rank, first, last }) => `${rank} ${first}..${last}`).join(", ")}.`,
  ];
}

/** `shown` is {step, follows}, and changes. */
function tilePanel(tensor, shown) {
  const kinds = Object.keys(PART_HUES).filter((kind) => tensor.frames.some(({ parts }) => parts[kind]));
  const place = `${tensor.role}, ${tensor.is_held ? "in" : "straight to"} ${tensor.component}`;
  const picture = chart((width) => {
    const frame = tensor.frames[shown.step];
    const view = shown.follows ? closeUp(tensor, shown.step) : overview(tensor);
    const tally = (kind) => {
      const line = pair(
        [swatch(PART_HUES[kind]), partName(kind, tensor)],
        count(frame.parts[kind]?.values ?? 0),
      );
      line.classList.toggle("none", !frame.parts[kind]);
      return line;
    };
    const ranges =
      Object.keys(frame.parts).length === 0
        ? "not needed"
        : frame.box.map((range, rank) => `${tensor.ranks[rank]} ${range}`).join(", ");
    return html(
      "div",
      { class: "panel" },
      html("p", {}, html("b", {}, tensor.name), html("span", { class: "soft" }, ` ${place}`)),
      tilePicture(tensor, view, shown.step, width),
      html("code", {}, ranges),
      tensor.frames.length > 1 && stepStrip(tensor, shown.step, width),
      kinds.map(tally),
      note(tileCaveats(tensor, view, frame).filter(Boolean).join(" ")),
    );
  });
  picture.dataset.tensor = tensor.name;
  return picture;
}

/** Whether the first step brings a tile that then just stays. */
function stays(tensor) {
  const isKept = ({ parts }) => !parts.new && !parts.repeated;
  return (
    tensor.role !== "fused" &&
    tensor.frames.length > 1 &&
    !moves(tensor) &&
    tensor.frames.slice(1).every(isKept)
  );
}

function stepper(steps, show, ...controls) {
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
  return html("div", { class: "stepper", hidden: steps < 2 }, button, slider, controls);
}

function sceneCaption(scene, resting) {
  const hasFusion = DATA.tiles.scenes.some(({ einsums }) => einsums.length > 1);
  return note(
    !hasFusion && "No einsums share a loop, so these are the tiles that each fetches on its own. ",
    scene.iterations.length > 1 &&
      "Grey is what earlier steps needed, and the columns count the values of each step. ",
    resting.length > 0 &&
      `Staying in place through these steps: ${resting.map(({ name }) => name).join(", ")}. `,
    scene.loops.some(({ spatial }) => spatial) &&
      "Spatial iterations run at once but are shown in turn; multicast may spare a refetch. ",
    scene.failure && `The other tensors cannot be drawn: ${scene.failure}. `,
    scene.tensors_left_out > 0 && `Not drawn: ${counted(scene.tensors_left_out, "more tensor")}. `,
    DATA.tiles.scenes_left_out > 0 &&
      `Not listed: ${count(DATA.tiles.scenes_left_out)} more einsums or groups of them.`,
  );
}

function sceneView(scene) {
  markLoops(scene.loops);
  if (scene.tensors.length === 0) return note(`These tiles cannot be drawn: ${scene.failure}.`);
  const steps = scene.iterations.length;
  const resting = scene.tensors.every(stays) ? [] : scene.tensors.filter(stays);
  const shown = { step: 0, follows: scene.tensors.some(hasThinHalo) };
  const panels = scene.tensors
    .filter((tensor) => !resting.includes(tensor))
    .map((tensor) => tilePanel(tensor, shown));
  const position = html("p", { class: "step" });
  const show = (step) => {
    shown.step = step;
    const numbers = scene.loops.map(({ variable }, place) => `${variable} #${scene.iterations[step][place]}`);
    refill(
      position,
      html("b", {}, `Step ${step + 1} of ${count(scene.steps)}`),
      numbers.length > 0 && `: ${numbers.join(", ")}`,
      steps < scene.steps && html("span", { class: "soft" }, ` (the slider has the first ${steps})`),
    );
    for (const panel of panels) panel.redraw();
  };
  const follower = checkbox("Follow the tile", shown.follows, (follows) => {
    shown.follows = follows;
    show(shown.step);
  });
  show(0);
  return [
    stepper(steps, show, follower),
    position,
    html("div", { class: "panels" }, panels),
    sceneCaption(scene, resting),
  ];
}

function tilesCard() {
  const { scenes, failure } = DATA.tiles;
  if (scenes.length === 0)
    return card(
      "tiles",
      "Tiles",
      null,
      note(`No tiles can be drawn: ${failure || "every einsum is a copy."}`),
    );
  const stage = html("div", {}, sceneView(scenes[0]));
  const names = scenes.map(({ einsums, loops }) =>
    fitted(
      namesOf(einsums) +
        (loops.length > 0 ? ` over ${loops.map(({ variable }) => variable).join(", ")}` : ""),
      400,
    ),
  );
  const choose = (place) => mount(refill(stage), sceneView(scenes[place]));
  const controls =
    scenes.length > 1 ? chooser("Einsums", names, 0, choose) : html("span", { class: "soft" }, names[0]);
  return card("tiles", "Tiles, step by step", controls, stage);
}
