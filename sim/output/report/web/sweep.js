// The plots of a sweep: each metric along one axis, with a line for each setting of the others.
"use strict";

const MOST_LINES = 24;
const MOST_ROWS = 2000;

function formatOf(metric) {
  if (/_ns(\.|$)/.test(metric)) return (ns) => asTime(ns);
  if (/_gbps$/.test(metric)) return asRate;
  return /bytes[^.]*$/.test(metric) ? asSize : asCount;
}

/** Returns null unless the run has a numeric value for the metric. */
function valueOf(row, metric) {
  const text = row.values[metric];
  return text && Number.isFinite(Number(text)) ? Number(text) : null;
}

/** Names the settings of a point, but for that of the axis `leftOut`. */
const labelOf = (point, leftOut) => data.axes.flatMap(({name, steps}, axis) =>
  axis === leftOut ? [] : `${name.replace(/[^ ]*\./g, "")} ${steps[point.steps[axis]]}`).join(", ");

/** Groups the rows by the label of their line, and then by their step along the axis `across`. */
function linesAlong(across) {
  const lines = new Map();
  for (const row of data.rows) {
    const label = labelOf(row, across);
    if (!lines.has(label)) lines.set(label, data.axes[across].steps.map(() => []));
    lines.get(label)[row.steps[across]].push(row);
  }
  return [...lines];
}

/** Draws a bar from the least to the greatest value of a point's seeds. */
const whiskers = {
  id: "whiskers",
  beforeDatasetsDraw(chart) {
    const {ctx, scales: {x, y}} = chart;
    chart.data.datasets.filter((_, index) => chart.isDatasetVisible(index)).forEach(({borderColor, points}) => {
      ctx.fillStyle = borderColor;
      points.forEach(({least, most}, step) => {
        if (!(most > least)) return;
        const [at, top, bottom] = [x.getPixelForValue(step), y.getPixelForValue(most), y.getPixelForValue(least)];
        ctx.fillRect(at - 0.5, top, 1, bottom - top);
        for (const end of [top, bottom]) ctx.fillRect(at - 4, end - 0.5, 8, 1);
      });
    });
  },
};

function drawMetric(canvas, metric, across, lines) {
  const format = formatOf(data.metrics[metric]);
  const datasets = lines.map(([label, steps], index) => {
    const points = steps.map((rows) => {
      const values = rows.map((row) => valueOf(row, metric)).filter((value) => value !== null);
      return {
        mean: values.length > 0 ? mean(values) : null,
        least: values.reduce((one, other) => Math.min(one, other), Infinity),
        most: values.reduce((one, other) => Math.max(one, other), 0),
        failed: rows.some((row) => row.status !== "passed"),
      };
    });
    return {
      ...line(label, index, points.map((point) => point.mean)),
      points,
      pointStyle: points.map(({failed}) => failed ? "crossRot" : "circle"),
      pointRadius: points.map(({failed}) => failed ? 7 : 3),
      pointBorderWidth: 2,
    };
  });
  const describe = ({dataset, dataIndex}) => {
    const {mean: middle, least, most, failed} = dataset.points[dataIndex];
    return `${dataset.label} ${format(middle)}${most > least ? ` (${format(least)} to ${format(most)})` : ""}${failed ? ", not passed" : ""}`;
  };
  new Chart(canvas, {
    type: "line",
    data: {labels: data.axes[across].steps, datasets},
    plugins: [whiskers],
    options: {
      interaction: {mode: "index", intersect: false},
      scales: {
        x: {offset: true, title: {display: true, text: data.axes[across].name}},
        y: {beginAtZero: true, ticks: {callback: (value) => format(value)},
          suggestedMax: Math.max(...datasets.flatMap(({points}) => points.map(({most}) => most)))},
      },
      plugins: {key: datasets.length > 1 && {}, tooltip: {callbacks: {label: describe}}},
    },
  });
}

function addPlots() {
  const metrics = [...data.metrics.keys()];
  const isPlotted = (metric) => data.rows.some((row) => valueOf(row, metric));
  const area = html("div");
  const draw = (across) => {
    for (const canvas of area.querySelectorAll("canvas")) Chart.getChart(canvas).destroy();
    const lines = linesAlong(across);
    const plots = metrics.filter(isPlotted).map((metric) => ({metric, ...plotArea()}));
    const flat = metrics.filter((metric) => !isPlotted(metric)).map((metric) => data.metrics[metric]);
    area.replaceChildren(columns(plots.map(({metric, element}) => card(data.metrics[metric], "", element))), note(
      "A point is the mean of its seeds, and its bar their range; a cross has not passed. " +
      (lines.length > MOST_LINES ? `Of ${lines.length} lines, the first ${MOST_LINES} are drawn. ` : "") +
      (flat.length > 0 ? `No number but zero, and so left out: ${flat.join(", ")}.` : "")));
    for (const {canvas, metric} of plots) drawMetric(canvas, metric, across, lines.slice(0, MOST_LINES));
  };
  section("plots", "Plots",
    data.axes.length > 1 && html("label", {}, "Along ", menu(data.axes.map(({name}) => name), draw)), area);
  draw(0);
}

function addSlowdowns() {
  const figures = [...new Set(data.slowdowns.map(({workload}) => workload))].map((title) => ({
    title,
    lines: data.slowdowns.filter(({workload}) => workload === title).map((point, index) =>
      ({label: (labelOf(point) || title) + (point.passed ? "" : " (not passed)"), index, groups: point.groups})),
  }));
  const isCut = figures.some(({lines}) => lines.length > MOST_LINES);
  addSlowdown(figures.map(({title, lines}) => ({title, lines: lines.slice(0, MOST_LINES)})),
    `A line has the flows of all its seeds. ${isCut ? `The first ${MOST_LINES} are drawn. ` : ""}slowdown.csv has the figures.`);
}

function addRuns() {
  const rows = data.rows.slice(0, MOST_ROWS).map((row) => [
    ...row.steps.map((step, axis) => data.axes[axis].steps[step]),
    row.seed,
    html("span", {class: row.status === "passed" ? "good" : "bad", title: row.reason}, row.status),
    ...data.metrics.map((name, metric) =>
      valueOf(row, metric) === null ? row.values[metric] ?? "" : formatOf(name)(valueOf(row, metric))),
  ]);
  const brief = (path) => path.replace(/^(workloads|totals)\./, "");
  section("runs", "Runs", card(null, null,
    table([...data.axes.map(({name}) => brief(name)), ">seed", "status", ...data.metrics.map((name) => `>${brief(name)}`)], rows),
    data.rows.length > MOST_ROWS && note(`The first ${MOST_ROWS} of ${data.rows.length}; sweep.csv has them all.`)));
}

addSlowdowns();
if (data.axes.length > 0) addPlots();
addRuns();
