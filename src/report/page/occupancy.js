// What each memory holds during each einsum.

const ROLES = { input: hue(0), intermediate: hue(2), output: hue(3) };
const MOST_NARROW_EINSUMS = 6; // Of more, each memory takes the whole width.
const OCCUPANCY = { left: 66, top: 8, height: 104 };

/** Joins the share of a holder over the einsums through which it lies at one height. */
function occupancyBlocks(turns) {
  const blocks = [];
  const latest = new Map();
  turns.forEach(({ bits, shares }, turn) => {
    let base = 0;
    // What is left of the bits belongs to holders too many to list.
    for (const [holder, size] of [...shares, [null, bits - sum(shares.map(([, size]) => size))]]) {
      const block = latest.get(holder);
      if (block?.end === turn && block.base === base && block.size === size) block.end += 1;
      else if (size > 0)
        latest.set(holder, blocks[blocks.push({ holder, base, size, start: turn, end: turn + 1 }) - 1]);
      base += size;
    }
  });
  return blocks;
}

function occupancyLines({ bits, size, shares }) {
  const largest = shares.toSorted((a, b) => b[1] - a[1]).slice(0, 8);
  const others = bits - sum(largest.map(([, held]) => held));
  return [
    pair("Held", `${bytes(bits)} of ${bytes(size)}`),
    largest.map(([at, held]) =>
      pair([swatch(ROLES[DATA.roles[at]]), REPORT.holders[at].tensor], bytes(held)),
    ),
    others > 0 && pair("Others", bytes(others)),
  ];
}

function einsumLabels(x, y) {
  const room = x(1) - x(0);
  const stride = room >= 28 ? 1 : Math.ceil(80 / room);
  return DATA.einsums.map(({ name }, turn) => {
    const place = stride === 1 ? { x: x(turn + 0.5), "text-anchor": "middle" } : { x: x(turn) };
    const width = Math.min(stride, DATA.einsums.length - turn) * room - 2;
    return turn % stride === 0 && svg("text", { y, ...place }, fitted(name, width));
  });
}

function occupancyPicture({ name, turns }, width) {
  const { left, top, height } = OCCUPANCY;
  const peak = greatest(turns.map(({ bits }) => bits));
  // A size far above the peak would flatten the picture.
  const showsSize = ({ size }) => size !== null && size <= 4 * peak;
  const ceiling = greatest([peak, ...turns.filter(showsSize).map(({ size }) => size)]);
  const x = scale({ ends: [0, turns.length] }, left, width - 1);
  const y = scale({ ends: [0, ceiling] }, top + height, top);
  const blocks = occupancyBlocks(turns).map(({ holder, base, size, start, end }) => {
    const box = {
      x: x(start),
      y: y(base + size),
      width: x(end) - x(start),
      height: y(base) - y(base + size),
    };
    const fill = holder === null ? "var(--faint)" : ROLES[DATA.roles[holder]];
    const label = holder !== null && box.height >= 12 && fitted(REPORT.holders[holder].tensor, box.width - 8);
    return [
      svg("rect", { ...box, fill, class: box.width > 5 && box.height > 2.5 && "parted" }),
      label && svg("text", { class: "inside", x: box.x + 5, y: box.y + box.height / 2 + 4 }, label),
    ];
  });
  const limit = turns.map((held, turn) => {
    const pen = turn > 0 && showsSize(turns[turn - 1]) ? "L" : "M";
    return showsSize(held) ? `${pen}${x(turn)} ${y(held.size)}H${x(turn + 1)}` : "";
  });
  const targets = turns.map((held, turn) => {
    const title = `${name} during ${DATA.einsums[turn].name}`;
    const box = { x: x(turn), y: top, width: x(1) - x(0), height };
    return svg("rect", {
      ...box,
      class: "turn",
      fill: "transparent",
      ...tip(title, () => occupancyLines(held)),
    });
  });
  return svg(
    "svg",
    { width, height: top + height + 18, role: "img", "aria-label": `Occupancy of ${name}` },
    svg("rect", { class: "plane", x: left, y: top, width: width - 1 - left, height }),
    [0, ceiling].map((bits) =>
      svg("text", { x: left - 6, y: y(bits) + 4, "text-anchor": "end" }, bytes(bits)),
    ),
    blocks,
    turns.some(showsSize) && svg("path", { class: "limit", d: limit.join("") }),
    einsumLabels(x, top + height + 14),
    targets,
  );
}

function occupancyCard() {
  const memories = DATA.memories.map((memory) => {
    const { size_bits: size, usage, fits, fullest } = REPORT.memories[memory.name];
    const held = bytes(fullest?.bits ?? 0);
    const verdict =
      size === null ? `${held}; no limit` : `${held} of ${bytes(size)}, ${percent(usage ?? Infinity)}`;
    const heading = html(
      "p",
      {},
      html("b", {}, memory.name),
      html("span", { class: fits ? "soft" : "bad" }, ` ${verdict}`),
    );
    return html(
      "div",
      { class: "memory" },
      heading,
      fullest && chart((width) => occupancyPicture(memory, width)),
    );
  });
  const kinds = Object.entries(ROLES).map(([role, colour]) => [colour, role]);
  const isCut = ({ bits, shares }) => bits > sum(shares.map(([, size]) => size));
  if (DATA.memories.some(({ turns }) => turns.some(isCut))) kinds.push(["var(--faint)", "smaller holders"]);
  const caption = note(
    "For one instance. The dashed line is the size, where that is at most 4 times the peak.",
  );
  return card(
    "occupancy",
    "Occupancy over the einsums",
    null,
    html("div", { class: DATA.einsums.length <= MOST_NARROW_EINSUMS && "memories" }, memories),
    legend(kinds),
    caption,
  );
}
