// The mapping, as nested loops.

const MOST_OPEN_EINSUMS = 12;
const MOST_CHIPS = 16;

const loopNodes = [];

function holderLines(holder) {
  const reuse = (factor) => (factor === null ? "none" : `${rounded(factor)}×`);
  return [
    pair("Largest tile", counted(holder.tile, "value")),
    pair("Held", `${counted(holder.allocation, "value")}, ${bytes(holder.allocation_bits)}`),
    pair("Fills", count(holder.fills)),
    pair("Drains", count(holder.drains)),
    pair("Served", count(holder.served)),
    pair("Temporal reuse", reuse(holder.temporal_reuse)),
    pair("Spatial reuse", reuse(holder.spatial_reuse)),
    html("div", { class: "soft" }, `${holder.file}:${holder.line}`),
  ];
}

/** A toll has no holder, and a quantized tensor has one for each of its parts. */
function storageChips({ tensor, notes, holders }) {
  const remarks = notes.length > 0 && html("i", { class: "soft" }, ` ${notes.join(", ")}`);
  const chip = (holder) =>
    html(
      "span",
      { class: "chip", ...tip(`${holder.tensor} in ${holder.component}`, () => holderLines(holder)) },
      holder.tensor,
      html("span", { class: "soft" }, ` ${compact(holder.tile)}`),
      remarks,
    );
  return holders.length > 0
    ? holders.map((at) => chip(REPORT.holders[at]))
    : html("span", { class: "chip" }, tensor, remarks);
}

function einsumChip({ einsum, accesses }) {
  const { computes, recomputes } = REPORT.einsums[einsum];
  const lines = () => [
    html("pre", {}, accesses),
    pair("Computes", count(computes)),
    pair("Recomputed", count(recomputes)),
  ];
  return html("b", tip(einsum, lines), einsum);
}

function namesOf(einsums) {
  return einsums.length <= 3
    ? einsums.join(", ")
    : `${einsums[0]} to ${einsums.at(-1)} (${count(einsums.length)} einsums)`;
}

function branchNode(branch) {
  const details = html(
    "details",
    {},
    html("summary", {}, `${branch.heading}: ${namesOf(einsumsUnder(branch))}`),
  );
  details.open = DATA.einsums.length <= MOST_OPEN_EINSUMS;
  details.append(chainNode(branch, "nest"));
  return details;
}

function einsumsUnder(chain) {
  return chain.branches ? chain.branches.flatMap(einsumsUnder) : [chain.einsum];
}

function chainNode(chain, kind) {
  const whole = html("div", { class: kind });
  const componentLine = (name, verb) =>
    html(
      "div",
      { class: "node" },
      html("span", {}, swatch(componentHue(name)), html("b", {}, name), ` ${verb}`),
    );
  let inner = whole;
  let line = null;
  chain.nodes.forEach((node, place) => {
    if (node.loop) {
      const attributes = { class: `node loop${node.spatial ? " spatial" : ""}`, title: node.at };
      loopNodes.push([node, inner.appendChild(html("div", attributes, node.loop))]);
      inner = inner.appendChild(html("div", { class: "nest" }));
      return;
    }
    if (chain.nodes[place - 1]?.component !== node.component)
      line = inner.appendChild(componentLine(node.component, node.verb));
    filled(line, {}, [storageChips(node)]);
  });
  if (chain.branches) filled(inner, {}, chain.branches.map(branchNode));
  else inner.append(filled(componentLine(chain.component, "computes"), {}, [einsumChip(chain)]));
  return whole;
}

/** Hides the end of a long list of tensors, which would push the loops out of sight. */
function foldChips(line) {
  const rest = [...line.querySelectorAll(".chip")].slice(MOST_CHIPS);
  if (rest.length === 0) return;
  for (const chip of rest) chip.hidden = true;
  const click = (event) => {
    for (const chip of rest) chip.hidden = false;
    event.target.remove();
  };
  line.append(html("button", { click }, `${count(rest.length)} more`));
}

/** Marks the loops that the slider steps through. */
function markLoops(loops) {
  for (const [{ number }, element] of loopNodes) {
    element.classList.toggle(
      "stepping",
      loops.some((loop) => loop.number === number),
    );
  }
}

function mappingCard() {
  const fanouts = REPORT.fanouts.map(({ component, name, used, fanout, waves, fits }) => {
    const inWaves = waves > 1 ? ` in ${counted(waves, "wave")}` : "";
    return html(
      "span",
      { class: !fits && "bad" },
      ` ${component}.${name}: ${count(used)} of ${count(fanout)} used${inWaves}.`,
    );
  });
  const caption = note("Beside each tensor is its largest tile, in values.", fanouts);
  const tree = chainNode(DATA.mapping, "tree");
  tree.querySelectorAll(".node").forEach(foldChips);
  return card("mapping", "Mapping", null, tree, caption);
}
