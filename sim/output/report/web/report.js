// The report of one run.
"use strict";

const {results} = data;
const workloads = data.workloads.map((own, index) => ({...results.workloads[own.name], ...own, index}));
const counted = (count, one, many) => `${asCount(count)} ${count === 1 ? one : many}`;
const nameOf = ({name, index}) => [swatch(colour(index)), name];

function addSummary() {
  const {totals} = results;
  const tile = (label, value, text = asCount(value)) =>
    html("div", {class: value === 0 ? "card zero" : "card"}, html("b", {}, text), label);
  const dropReasons = Object.entries(results.drops).filter(([, count]) => count > 0).map(([reason]) => reason);
  const status = (text) => html("span", {class: text === "ok" ? "good" : "bad"}, text);

  section("summary", null,
    results.failures.length > 0 && html("div", {class: "card alarm"}, html("h3", {}, "Why it failed"),
      html("ul", {}, results.failures.map((failure) => html("li", {}, failure)))),
    data.stall !== "" && card("Who waits for what", "", html("pre", {class: "scroll"}, data.stall.trim())),
    html("div", {class: "tiles"},
      tile(`simulated, seed ${data.seed}`, results.sim_time_ns, asTime(results.sim_time_ns)),
      tile("data packets", totals.data_packets),
      tile("retransmits", totals.retransmits),
      tile(dropReasons.length > 0 ? `drops: ${dropReasons.join(", ")}` : "drops", totals.drops),
      tile("ECN marks", totals.ecn_marks),
      tile("CNPs", totals.cnps),
      tile("PFC pauses", totals.pfc_pauses)),
    card(null, null, table(
      ["workload", "kind", "status", ">messages", ">bytes", ">goodput", ">latency p50", ">p99", ">max"],
      workloads.map((one) => [nameOf(one), one.kind, status(one.status), asCount(one.messages), asSize(one.bytes),
        asRate(one.goodput_gbps), ...["p50", "p99", "max"].map((key) => asTime(one.latency_ns[key]))])),
    workloads.filter((one) => one.bus_gbps).map((one) =>
      note(`${one.name} has a bus bandwidth of ${asRate(one.bus_gbps)}.`))));
}

function addBottlenecks() {
  const aside = (...parts) => html("span", {class: "dim"}, parts);
  const verdictOf = ({bottleneck, idle}) => {
    if (bottleneck?.saturated) return [html("b", {}, loadName(bottleneck)), asShare(bottleneck.load), meaningOf(bottleneck)];
    if (idle > 0.5) return ["waiting", "", aside(`Nothing moves for ${asShare(idle)} of its time, as in a timeout or on a long cable.`)];
    if (!bottleneck) return [aside("too short to tell"), "", ""];
    return ["latency", "", aside("Nothing is saturated; the most loaded is ", loadName(bottleneck), `, at ${asShare(bottleneck.load)}.`)];
  };
  const map = heatMap();
  section("bottleneck", "Bottleneck", card(null, null,
    table(["workload", "bound by", ">load", ""], workloads.map((one) => [nameOf(one), ...verdictOf(one)]))),
  map && card("Load", "of the busiest parts over time, and its mean", map));
}

const STAGES = {
  doorbell: "from the post until the NIC has the doorbell",
  fetch: "until it has fetched the WQE, behind earlier requests",
  "requester's misses": "the part of wire in which this NIC waits for a page address, a context or a key",
  "responder's misses": "the part of wire in which the other NIC waits for a page address, a context or a key",
  wire: "until the last answer is back, less the misses: turns, payload DMA, the fabric and the responder",
  cqe: "until the CQE is in host memory, or polled",
  cnq: "until the interrupt reaches the host",
  interrupt: "until the completion is polled",
};

/** Takes the cache misses out of the stage `wire`, as stages of their own. */
function splitStages({stages_ns: times, wire_misses: {requester, responder}}) {
  return {...times, "requester's misses": times.wire * requester, "responder's misses": times.wire * responder,
    wire: times.wire * (1 - requester - responder)};
}

/**
 * A workload whose messages are not single work requests has no stage times, so its NICs' are
 * shown.
 */
function stageCard() {
  const staged = [
    ...workloads.filter((one) => one.stages_ns.wire !== null).map((one) => ({...one, title: nameOf(one)})),
    ...data.nic_stages.map((one) =>
      ({...one, title: [html("code", {}, one.nic), " ", html("span", {class: "dim"}, counted(one.requests, "request", "requests"))]})),
  ];
  const stages = Object.keys(STAGES);
  const shade = (index) => colour([7, 6, 3, 1, 5, 4, 2, 0][index]);
  const blocks = staged.map((one) => {
    const times = stages.map((stage) => splitStages(one)[stage]);
    const each = (make) => stages.map((stage, i) => times[i] > 0 && make(stage, times[i], shade(i)));
    return html("div", {class: "stages"},
      html("div", {class: "head"}, html("span", {}, one.title), asTime(sum(times))),
      html("div", {class: "bar"}, each((stage, time, background) =>
        html("span", {style: `flex: ${time}; min-width: 2px; background: ${background}`, title: STAGES[stage]}))),
      html("div", {class: "key"}, each((stage, time, background) =>
        html("span", {title: STAGES[stage]}, swatch(background), `${stage} ${asTime(time, 3)}`))));
  });
  return staged.length > 0 && card("Stages", "where the mean work request's time went", html("div", {class: "scroll"}, blocks));
}

/** The x axis counts nines (p90, p99, p99.9), so that the tail has as much room as the bulk. */
function drawLatencies(canvas, measured) {
  const ninesOf = (share, messages) => -Math.log10(Math.max(1 - share, 1 / (messages + 1)));
  const datasets = measured.map(({name, index, latency, messages}) => ({
    ...line(name, index, [[latency[0][0], 0], ...latency].map(([ns, share]) => ({x: ninesOf(share, messages), y: ns, share}))),
    stepped: "after",
  }));
  const times = measured.flatMap(({latency}) => [latency[0][0], latency[latency.length - 1][0]]);
  const isWide = Math.max(...times) > 30 * Math.min(...times);
  const percentile = (nines) => `p${Number((100 * (1 - 10 ** -nines)).toPrecision(8))}`;
  new Chart(canvas, {
    type: "line",
    data: {datasets},
    options: {
      elements: {point: {radius: 0}},
      interaction: {mode: "nearest", intersect: false},
      scales: {
        x: {
          type: "linear",
          bounds: "data",
          afterBuildTicks: (axis) => {
            axis.ticks = [0, Math.log10(2), 1, 2, 3, 4, 5, 6].filter((value) => value <= axis.max).map((value) => ({value}));
          },
          ticks: {autoSkip: false, maxRotation: 0, callback: percentile},
        },
        y: {
          type: isWide ? "logarithmic" : "linear",
          beginAtZero: !isWide,
          afterBuildTicks: (axis) => {
            if (isWide) axis.ticks = axis.ticks.filter(({value}) => /^[13]e/.test(value.toExponential()));
          },
          ticks: {callback: (ns) => asTime(ns)},
        },
      },
      plugins: {
        tooltip: {callbacks: {
          title: () => "",
          label: ({dataset, raw}) => `${dataset.label}: ${asShare(raw.share, 2)} within ${asTime(raw.y)}`,
        }},
      },
    },
  });
}

function addLatency() {
  const measured = workloads.filter((one) => one.latency.length > 0);
  const {canvas, element} = plotArea();
  section("latency", "Latency", columns(
    card("Distribution", "latency at each percentile", measured.length > 0 ? element : note("No message was timed.")),
    stageCard()));
  if (measured.length > 0) drawLatencies(canvas, measured);
}

function addCaches() {
  const {count, nics} = data.caches;
  const blocks = Object.keys(nics[0].caches);
  const hitRate = ([hits, misses] = [0, 0]) => hits + misses === 0 ? "–" : [
    asShare(hits / (hits + misses), 1), " ",
    html("span", {class: "dim"}, `${counted(misses, "miss", "misses")} in ${asCount(hits + misses)}`),
    html("div", {class: "bar meter"}, html("span", {style: `width: ${asShare(hits / (hits + misses), 1)}; background: var(--good)`})),
  ];
  section("caches", "Caches", card("Hit rates", count > nics.length ? `the ${nics.length} of ${count} NICs that miss most` : "",
    table(["NIC", ...blocks], nics.map(({nic, caches}) => [html("code", {}, nic), ...blocks.map((block) => hitRate(caches[block]))]))));
}

function counterBrowser() {
  const {count, listed} = data.counters;
  const filter = html("input", {type: "search", placeholder: "Filter, as in: sw0 pauses", size: 40});
  const area = html("div");
  const draw = () => {
    const words = filter.value.split(/\s+/);
    const rows = listed.filter(([path]) => words.every((word) => path.includes(word)));
    area.replaceChildren(table(["counter", ">value"], rows.map(([path, value]) => [html("code", {}, path), asCount(value)])));
  };
  const details = html("details", {class: "card"},
    html("summary", {}, `Counters that are not zero (${listed.length}${count > listed.length ? ` of ${count}` : ""})`),
    html("div", {class: "controls"}, filter), area);
  filter.addEventListener("input", draw);
  details.addEventListener("toggle", draw);
  return details;
}

function addDetails() {
  const faults = Object.entries(results.faults);
  const checks = [
    data.expectations.length > 0 && card("Expectations", "", table(["", "expected", ">found"],
      data.expectations.map(({text, holds, actual}) =>
        [html("b", {class: holds ? "good" : "bad"}, holds ? "✓" : "✕"), html("code", {}, text), actual]))),
    faults.length > 0 && card("Fault rules", "", table(["rule", ">matched", ">fired", ">first at"],
      faults.map(([name, fault]) => [name, asCount(fault.matched), asCount(fault.fired), asTime(fault.first_ns)]))),
  ];
  section("details", "Details", checks.some(Boolean) && columns(checks), counterBrowser(),
    html("details", {class: "card"}, html("summary", {}, "The scenario, with every default"), html("pre", {}, data.scenario)));
}

addSummary();
addTimePlots();
addBottlenecks();
addLatency();
addSlowdown([{title: "", lines: workloads.map(({name, index, by_size: groups = []}) => ({label: name, index, groups}))}],
  "WORKLOAD.slowdown.csv has the figures.");
addCaches();
addLadder();
addDetails();
timeView.showAll();
