// Slowdown by flow size: a plot for each percentile, with a line for each workload or setting.
"use strict";

const PERCENTILES = {p50: "Median", p95: "95th percentile", p99: "99th percentile"};

/** Gives a logarithmic axis the ticks whose first digit is one of `digits`. */
const ticksAt = (digits) => (axis) => {
  const values = [];
  for (let decade = 10 ** Math.floor(Math.log10(axis.min)); decade <= axis.max; decade *= 10) {
    values.push(...digits.map((digit) => digit * decade));
  }
  const within = values.filter((value) => value >= axis.min && value <= axis.max);
  axis.ticks = (within.length > 1 ? within : [axis.min, axis.max]).map((value) => ({value}));
};

function drawSlowdown(canvas, percentile, lines) {
  const all = lines.flatMap(({groups}) => groups);
  const sizeOf = (group) => Math.max(group.max_bytes, 1);
  const [smallest, largest] = [Math.min(...all.map(sizeOf)), Math.max(...all.map(sizeOf))];
  // The plots share their axes, so that the eye can go from the median to the tail.
  const lowest = Math.min(1, ...all.map(({p50}) => p50));
  const highest = Math.max(2, 1.1 * Math.max(...all.map(({p99}) => p99)));
  const describe = ({dataset, raw: {y, group}}) => `${dataset.label}: ${y.toPrecision(3)}, of ` +
    `${asCount(group.flows)} flows from ${asSize(group.min_bytes)} to ${asSize(group.max_bytes)}`;
  new Chart(canvas, {
    type: "line",
    data: {datasets: lines.map(({label, index, groups}) =>
      line(label, index, groups.map((group) => ({x: sizeOf(group), y: group[percentile], group}))))},
    options: {
      elements: {point: {radius: 2}},
      interaction: {mode: "nearest", intersect: false},
      scales: {
        x: {type: "logarithmic", min: smallest / 1.2, max: largest * 1.2, title: {display: true, text: "flow size"},
          afterBuildTicks: ticksAt(largest > 100 * smallest ? [1] : [1, 2, 5]),
          ticks: {maxRotation: 0, callback: (bytes) => asSize(bytes)}},
        y: {type: "logarithmic", min: lowest, max: highest, title: {display: true, text: "slowdown"},
          afterBuildTicks: ticksAt(highest > 1000 ? [1] : highest > 10 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7]),
          ticks: {callback: (value) => asCount(value)}},
      },
      plugins: {key: lines.length > 1 && {}, tooltip: {callbacks: {title: () => "", label: describe}}},
    },
  });
}

/** Each of `figures` is a row of plots, with a `title`, and `lines` of a `label`, an `index` and `groups`. */
function addSlowdown(figures, remark) {
  const rows = figures
    .map(({title, lines}) => ({title, lines: lines.filter(({groups}) => groups.length > 0)}))
    .filter(({lines}) => lines.length > 0)
    .map(({title, lines}) => Object.keys(PERCENTILES).map((percentile) => ({title, lines, percentile, ...plotArea()})));
  if (rows.length === 0) return;
  section("slowdown", "Slowdown",
    rows.map((plots) => html("div", {class: "thirds"},
      plots.map(({title, percentile, element}) => card(PERCENTILES[percentile], title, element)))),
    note("Slowdown is a flow's completion time over its time on an idle path. A point is a group of flows, " +
      `at the size of its largest; in a group of under 100, the 99th percentile is the worst. ${remark}`));
  for (const {canvas, percentile, lines} of rows.flat()) drawSlowdown(canvas, percentile, lines);
}
