// The report's ladder diagram: a line for each NIC, and a row for each message or fault.
"use strict";

const FAMILIES = [
  {name: "ARP", pattern: /^(arp|neighbou?r)_/, colour: colour(7)},
  {name: "CM", pattern: /^cm_/, colour: colour(0)},
  {name: "RPC", pattern: /^(rpc|nfs|rdma)_/, colour: colour(2)},
  {name: "TCP", pattern: /^tcp_/, colour: colour(7)},
  {name: "MPA", pattern: /^(mpa_|rdmap_terminate)/, colour: colour(5)},
  {name: "CLC", pattern: /^clc_/, colour: colour(5)},
  {name: "LLC", pattern: /^llc_/, colour: colour(4)},
  {name: "CDC", pattern: /^cdc/, colour: colour(6)},
  {name: "NAK", pattern: /^nak$/, colour: colour(1)},
  {name: "other", pattern: /^/, colour: colour(7)},
];

const LADDER = {width: 1140, margin: 170, rowHeight: 24, mostLanes: 6};

const familyOf = (rung) => FAMILIES.find(({pattern}) => pattern.test(rung.label));
const hostOf = (nic) => nic.split(".")[0];
const inOrder = (names) => [...new Set(names)].sort(byName);
const exactTime = (ns) => `${(ns / 1000).toFixed(3)} µs`;

function faultText({fault: {name, action, place, for_ns: length}}) {
  return `${name === action ? "" : `${name}: `}${action}${length ? ` for ${asTime(length)}` : ""} at ${place}`;
}

function detailOf(rung) {
  const fate = rung.arrival_ns !== undefined ? `arrived after ${asTime(rung.arrival_ns - rung.ns)}`
    : rung.from && "did not arrive as it was sent";
  return [rung.text, fate, rung.fault && faultText(rung)].filter(Boolean).join("\n");
}

function messageRow(rung, laneOf) {
  const from = laneOf(rung.from);
  // A broadcast has no single destination, so its arrow points toward the middle.
  const aim = rung.to ? laneOf(rung.to) : from + (from < (LADDER.width + LADDER.margin) / 2 ? 150 : -150);
  const isLost = rung.arrival_ns === undefined;
  const to = isLost && rung.to ? from + 0.75 * (aim - from) : aim;
  const way = aim >= from ? 1 : -1;
  return svg("g", {color: familyOf(rung).colour},
    svg("line", {x1: from, x2: to, y1: 18, y2: 18, class: isLost ? "lost" : ""}),
    svg("path", isLost ? {d: `M${to - 4} 14l8 8m0 -8l-8 8`, class: "bad"} : {d: `M${to - 7 * way} 14L${to} 18l${-7 * way} 4`}),
    svg("text", {x: from + 10 * way, y: 13, "text-anchor": way > 0 ? "start" : "end"},
      rung.label, rung.to ? "" : " to all",
      rung.fault ? svg("tspan", {class: "bad", dx: 12}, `✕ ${faultText(rung)}`) : null));
}

const remarkRow = (style, text) =>
  svg("text", {x: (LADDER.width + LADDER.margin) / 2, y: 16, "text-anchor": "middle", class: style}, text);

/**
 * Unless `skipped` is null, this also marks where messages were left out. `skipped` is how many
 * were left out after the last rung.
 */
function drawLadder(rungs, skipped, detail) {
  const {width, margin, rowHeight} = LADDER;
  const lanes = inOrder(rungs.flatMap(({from, to}) => [from, to]).filter(Boolean));
  const laneOf = (name) =>
    margin + 70 + (width - margin - 140) * (lanes.length > 1 ? lanes.indexOf(name) / (lanes.length - 1) : 0);
  const rows = [];
  const addRow = (style, ...parts) => rows[rows.push(svg("g",
    {class: style, transform: `translate(0 ${rows.length * rowHeight})`},
    svg("rect", {width, height: rowHeight}), parts)) - 1];
  const addGap = (count) => count > 0 && skipped !== null &&
    addRow("row", remarkRow("dim", `⋯ ${asCount(count)} more of the same kinds ⋯`));

  rungs.forEach((rung, index) => {
    addGap(rung.skipped);
    const since = index > 0 ? `+${asTime(rung.ns - rungs[index - 1].ns, 3)}` : "";
    addRow(`row ${rung.from ? "message" : ""} ${rung.fault ? "struck" : ""}`,
      svg("text", {x: 112, y: 16, "text-anchor": "end"}, exactTime(rung.ns)),
      svg("text", {x: 122, y: 16, class: "dim"}, since),
      rung.from ? messageRow(rung, laneOf)
        : remarkRow("bad", `✕ ${faultText(rung)}${rung.label ? `: ${rung.label}` : ""}`),
    ).addEventListener("pointerenter", () => { detail.textContent = detailOf(rung); });
  });
  addGap(skipped);

  const height = Math.max(1, rows.length) * rowHeight;
  return [
    svg("svg", {viewBox: `0 0 ${width} 22`, class: "heads"},
      lanes.map((name) => svg("text", {x: laneOf(name), y: 15, "text-anchor": "middle"}, name))),
    svg("svg", {viewBox: `0 0 ${width} ${height}`},
      lanes.map((name) => svg("line", {x1: laneOf(name), x2: laneOf(name), y2: height, class: "life"})), rows),
  ];
}

/** A button that scrolls the next fault to the middle of `area`. */
function faultSeeker(area) {
  const button = html("button", {}, "Next fault");
  let turn = 0;
  button.addEventListener("click", () => {
    const struck = area.querySelectorAll(".struck");
    if (struck.length === 0) return;
    const row = struck[turn++ % struck.length];
    area.scrollTop += row.getBoundingClientRect().top - area.getBoundingClientRect().top - area.clientHeight / 2;
    row.dispatchEvent(new Event("pointerenter"));
  });
  return button;
}

function addLadder() {
  const {rungs, skipped} = data.ladder;
  if (rungs.length === 0) {
    return section("ladder", "Exchanges", note("No CM, LLC, MPA or RPC message was sent, and no fault fired."));
  }
  const messages = rungs.filter((rung) => rung.from);
  const pairOf = ({from, to}) => inOrder([from, to].map(hostOf)).join(" ↔ ");
  const pairs = inOrder(messages.filter((rung) => rung.to).map(pairOf));
  const fitsWhole = inOrder(messages.flatMap(({from, to}) => [from, to]).filter(Boolean)).length <= LADDER.mostLanes;
  const views = fitsWhole || pairs.length === 0 ? ["all hosts", ...pairs] : pairs;
  const hidden = new Set();
  let view = views[0];

  const area = html("div", {class: "ladder scroll"});
  const detail = html("pre", {class: "detail"}, "Point at a row to see its fields.");
  const draw = () => {
    const isWhole = view === "all hosts";
    const isInView = (rung) =>
      isWhole || (rung.to ? pairOf(rung) === view : view.split(" ↔ ").includes(hostOf(rung.from)));
    const shown = rungs.filter((rung) => !rung.from || (isInView(rung) && !hidden.has(familyOf(rung))));
    area.replaceChildren(...drawLadder(shown, isWhole && hidden.size === 0 ? skipped : null, detail));
  };
  const toggles = [...new Set(messages.map(familyOf))].map((family) => {
    const box = html("input", {type: "checkbox", checked: ""});
    box.addEventListener("change", () => {
      hidden[box.checked ? "delete" : "add"](family);
      draw();
    });
    return html("label", {style: `color: ${family.colour}`}, box, family.name);
  });
  const chooser = pairs.length > 1 && menu(views, (index) => {
    view = views[index];
    draw();
  });
  const seeker = rungs.some((rung) => rung.fault) && faultSeeker(area);
  const leftOut = skipped + sum(rungs.map((rung) => rung.skipped));
  section("ladder", "Exchanges", card(null, null, html("div", {class: "controls"}, chooser, toggles, seeker), area, detail,
    leftOut > 0 && note(`${asCount(leftOut)} messages of kinds already shown are left out; --pcap has them all.`)));
  draw();
}
