// The report's time plots and its heat map of loads. They share one time window; dragging zooms in.
"use strict";

const timeOfBin = (bin) => data.origin_ns + bin * data.bin_ns;

/**
 * The default time window: from just before the first traffic to just after the last, or to the end
 * of a run that failed.
 */
function busyWindow() {
  const sent = ["goodput_gbps", "queue_bytes", "paused_fraction"].flatMap((metric) => data.plots[metric].curves);
  const end = (data.bins.at(-1) ?? 0) + 1;
  const start = Math.min(...Object.values(data.results.workloads).map((workload) => workload.start_ns ?? Infinity));
  const first = Number.isFinite(start) ? Math.floor((start - data.origin_ns) / data.bin_ns) : 0;
  const lasts = sent.map((curve) => data.bins[curve.values.map(Boolean).lastIndexOf(true)]);
  const last = lasts.length > 0 && data.results.passed ? Math.max(...lasts) : end;
  return {from: timeOfBin(Math.max(0, Math.min(first, last) - 2)), to: timeOfBin(Math.min(end, last + 4))};
}

const timeView = {
  ...busyWindow(),
  listeners: [],

  show(range) {
    Object.assign(this, range);
    for (const listener of this.listeners) listener();
  },

  showAll() {
    this.show(busyWindow());
  },

  /** Formats a time with enough digits to tell the window's ticks apart. */
  label(ns) {
    return asTime(ns, Math.min(12, 3 + Math.ceil(Math.log10(this.to / (this.to - this.from)))));
  },
};

/** Marks the faults, and the range that is being dragged over. */
const overlays = {
  id: "overlays",
  afterDatasetsDraw(chart) {
    const {ctx, chartArea: {left, top, width, height}, scales: {x}} = chart;
    const band = (from, to) => ctx.fillRect(from, top, to - from, height);
    ctx.save();
    ctx.beginPath();
    ctx.rect(left, top, width, height);
    ctx.clip();
    ctx.fillStyle = themed("--bad");
    for (const {ns, fault} of data.ladder.rungs.filter((rung) => rung.fault)) {
      const at = x.getPixelForValue(ns);
      ctx.globalAlpha = 0.12;
      if (fault.for_ns) band(at, x.getPixelForValue(ns + fault.for_ns));
      ctx.globalAlpha = 0.6;
      band(at - 0.5, at + 0.5);
    }
    ctx.fillStyle = themed("--accent");
    ctx.globalAlpha = 0.15;
    if (chart.dragged) band(...chart.dragged);
    ctx.restore();
  },
};

function zoomByDragging(chart) {
  const {canvas} = chart;
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    chart.dragged = [event.offsetX, event.offsetX];
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!chart.dragged) return;
    chart.dragged[1] = event.offsetX;
    chart.draw();
  });
  canvas.addEventListener("pointerup", () => {
    const timeAt = (pixel) => Math.min(Math.max(chart.scales.x.getValueForPixel(pixel), timeView.from), timeView.to);
    const [from, to] = (chart.dragged ?? []).map(timeAt).sort((one, other) => one - other);
    chart.dragged = null;
    if (to - from > 2 * data.bin_ns) timeView.show({from, to});
    chart.draw();
  });
  canvas.addEventListener("dblclick", () => timeView.showAll());
}

const PLOTS = [
  {metric: "goodput_gbps", title: "Goodput", remark: "payload that each NIC writes to memory", format: asRate},
  {metric: "queue_bytes", title: "Queues", remark: "bytes that wait at each switch port", format: asSize, least: 5000},
  {metric: "rate_gbps", title: "Sending rate", remark: "of each limiter or QP that was cut", format: asRate},
  {metric: "paused_fraction", title: "Paused", remark: "share of the time, by PFC", format: asShare},
];

/** The y axis reaches at least `least`, so that negligible values look small. */
function drawTimePlot(canvas, {metric, format, least}) {
  const datasets = data.plots[metric].curves.map((curve, index) => line(curve.scope, index,
    curve.values.map((y, place) => ({x: timeOfBin(data.bins[place] + 0.5), y}))));
  const chart = new Chart(canvas, {
    type: "line",
    data: {datasets},
    plugins: [overlays],
    options: {
      spanGaps: true,
      elements: {point: {radius: 0}},
      interaction: {mode: "index", intersect: false},
      scales: {
        x: {type: "linear", ticks: {maxTicksLimit: 8, maxRotation: 0, includeBounds: false, callback: (ns) => timeView.label(ns)}},
        y: {beginAtZero: true, suggestedMax: least, ticks: {maxTicksLimit: 6, callback: (value) => format(value)},
          afterFit: (axis) => { axis.width = 64; }},
      },
      plugins: {
        tooltip: {
          itemSort: (one, other) => other.parsed.y - one.parsed.y,
          callbacks: {
            title: ([item]) => item && timeView.label(item.parsed.x),
            label: (item) => `${item.dataset.label}: ${format(item.parsed.y)}`,
          },
        },
      },
    },
  });
  zoomByDragging(chart);
  timeView.listeners.push(() => {
    Object.assign(chart.options.scales.x, {min: timeView.from, max: timeView.to});
    chart.update();
  });
}

function addTimePlots() {
  const shown = PLOTS.filter(({metric}) => data.plots[metric].count > 0).map((plot) => ({...plot, ...plotArea()}));
  const flat = PLOTS.filter(({metric}) => data.plots[metric].count === 0).map(({title}) => title);
  const cards = shown.map(({metric, title, remark, element}) => {
    const {count, curves} = data.plots[metric];
    return card(title, count > curves.length ? `${remark}; the top ${curves.length} of ${count}` : remark, element);
  });
  section("plots", "Over time", columns(cards), note(
    `Each point is of ${asTime(data.bin_ns)}. Drag to zoom, and double-click to go back. ` +
    (data.ladder.rungs.some((rung) => rung.fault) ? "Red marks are faults. " : "") +
    (flat.length > 0 ? `Flat throughout, and so left out: ${flat.join(", ")}.` : "")));
  for (const plot of shown) drawTimePlot(plot.canvas, plot);
}

/** What each load is called, and what it means if it is the bottleneck. */
const LOADS = {
  link_out: ["link, outward", "The wire is full."],
  link_in: ["link, inward", "The wire is full."],
  trunk: ["link between switches", "The wire is full."],
  pcie_up: ["PCIe, to the host", "See nic.pcie.gen, lanes and max_payload."],
  pcie_down: ["PCIe, from the host", "See nic.pcie.gen, lanes and max_payload."],
  posting: ["driver posting", "The CPU posts no faster; see batch and cpu.post."],
  pacing: ["rate_limiter", "Its QPs wait for their limiters, whose rate is set by congestion control or by max_rate."],
  missing: ["waiting for a miss", "The cache is too small for what is in use."],
  paused_fraction: ["paused by PFC", "The congestion lies beyond this port."],
  backlog: ["work waiting", "It is the last block at which work queues up."],
};

/** A backlog at the MAC always means that frames are waiting for the wire. */
const meaningOf = ({scope, metric}) =>
  scope.endsWith(".tx_mac") ? "Frames wait for the wire, which is full or paused." : LOADS[metric][1];
const loadName = ({scope, metric}) => [html("code", {}, scope), " ", LOADS[metric][0]];

function heatRow(curve, isBlamed) {
  const canvas = html("canvas", {height: 1});
  const average = html("span", {class: "number"});
  timeView.listeners.push(() => {
    const [first, last] = [timeView.from, timeView.to].map((ns) => Math.round((ns - data.origin_ns) / data.bin_ns));
    const cells = data.bins.map((bin, place) => ({bin, value: curve.values[place]}))
      .filter(({bin}) => bin >= first && bin < last);
    // One pixel per bin keeps the cells even. With fewer pixels, a short burst still fills one.
    canvas.width = Math.min(last - first, 800);
    const context = canvas.getContext("2d");
    context.fillStyle = `rgb(${themed("--heat")})`;
    for (const {bin, value} of cells) {
      context.globalAlpha = Math.min(1, value) ** 2;
      context.fillRect(Math.floor((bin - first) * canvas.width / (last - first)), 0, 1, 1);
    }
    average.textContent = asShare(Math.min(1, sum(cells.map(({value}) => value)) / (last - first)));
  });
  return [html("span", isBlamed ? {class: "blamed"} : {}, loadName(curve)), canvas, average];
}

/** Returns null if no part was ever loaded enough to show. */
function heatMap() {
  const curves = data.loads.filter(({values}) => Math.max(...values) >= 0.1).sort((one, other) => byName(one.scope, other.scope));
  if (curves.length === 0) return null;
  const blamed = data.workloads.map((workload) => workload.bottleneck).filter((one) => one?.saturated);
  const axis = html("div", {class: "axis"});
  timeView.listeners.push(() => axis.replaceChildren(...[0, 1, 2, 3, 4].map((quarter) =>
    html("span", {}, timeView.label(timeView.from + (timeView.to - timeView.from) * quarter / 4)))));
  return html("div", {class: "heat"},
    curves.map((curve) =>
      heatRow(curve, blamed.some(({scope, metric}) => scope === curve.scope && metric === curve.metric))),
    html("span"), axis);
}
