// <rankwell-chart data-chart="...">: draws what templates/parts/charts.html describes.
// The canvas is in a shadow tree, so a page that htmx refreshes changes only the description.

import "../vendor/chartjs/chart.umd.min.js";

const { Chart } = globalThis;
const number = (options) => new Intl.NumberFormat("en", options).format;
const VALUES = {
  percent: number({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 }),
  number: number({ minimumFractionDigits: 2, maximumFractionDigits: 2 }),
  loss: number({ minimumFractionDigits: 4, maximumFractionDigits: 4 }),
  whole: number({ maximumFractionDigits: 0 }),
  name: String,
};
const TICKS = { ...VALUES, percent: number({ style: "percent", maximumFractionDigits: 1 }), number: number({}), loss: number({}) };
const LONGEST_LABEL = 26;
const FEW_POINTS = 5; // on a logarithmic axis, each of so few gets a tick
const ROW_HEIGHT = 28;

// Chart.js has no error bars of its own.
const intervals = {
  id: "intervals",
  beforeDatasetsDraw({ ctx, data, scales, options }) {
    ctx.save();
    Object.assign(ctx, { lineWidth: 8, globalAlpha: 0.25 });
    for (const dataset of data.datasets) {
      ctx.strokeStyle = dataset.borderColor;
      for (const { x, y, low, high } of dataset.data.filter((point) => point.low !== undefined)) {
        ctx.beginPath();
        for (const end of [low, high]) {
          const [across, up] = options.indexAxis === "y" ? [end, y] : [x, end];
          ctx.lineTo(scales.x.getPixelForValue(across), scales.y.getPixelForValue(up));
        }
        ctx.stroke();
      }
    }
    ctx.restore();
  },
};

// Levels to read the points against, such as chance.
const rules = {
  id: "rules",
  beforeDatasetsDraw({ ctx, chartArea, scales, options }, _, { at, colour }) {
    ctx.save();
    ctx.strokeStyle = colour;
    ctx.setLineDash([2, 3]);
    for (const value of at) {
      const isAcross = options.indexAxis === "y";
      const pixel = scales[isAcross ? "x" : "y"].getPixelForValue(value);
      ctx.beginPath();
      ctx.lineTo(...(isAcross ? [pixel, chartArea.top] : [chartArea.left, pixel]));
      ctx.lineTo(...(isAcross ? [pixel, chartArea.bottom] : [chartArea.right, pixel]));
      ctx.stroke();
    }
    ctx.restore();
  },
};

function dataset(series, spec, colour) {
  const isMain = series.style === "main";
  const ink = colour({ main: "--accent", kept: "--good" }[series.style] ?? "--muted");
  const data = series.points.map((point) => {
    const place = spec.x === "name" ? spec.places.indexOf(point[spec.key]) : spec.log ? Math.max(1, point[spec.key]) : point[spec.key];
    const value = point[series.value ?? "value"];
    const detail = isMain ? { low: point.low, high: point.high, n: point.n } : {};
    return { ...(spec.rows ? { x: value, y: place } : { x: place, y: value }), ...detail, value, place: point[spec.key] };
  });
  return {
    label: series.name,
    data: data.filter((point) => point.value !== null),
    borderColor: ink,
    backgroundColor: series.style === "kept" ? "transparent" : ink,
    borderWidth: isMain || series.style === "kept" ? 2 : 1.5,
    borderDash: series.style === "dashed" ? [4, 4] : [],
    pointRadius: { main: 4, kept: 8, guide: 0, faint: data.length > 1 ? 0 : 3 }[series.style] ?? 3,
    pointHoverRadius: series.style === "kept" ? 8 : 5,
    showLine: !spec.rows,
    clip: false,
  };
}

function configuration(spec, colour, font) {
  if (spec.x === "name") spec.places = spec.series[0].points.map((point) => point[spec.key]);
  const datasets = spec.series.map((series) => dataset(series, spec, colour));
  const ends = [...spec.rules, ...datasets.flatMap(({ data }) => data.flatMap(({ low, high }) => (low === undefined ? [] : [low, high])))];
  const axis = (title, ticks) => ({
    title: { display: Boolean(title), text: title, color: colour("--muted"), font },
    grid: { color: colour("--line") },
    border: { display: false },
    ticks: { color: colour("--muted"), font, maxRotation: 0, ...ticks },
  });
  const values = axis(spec.y_title, { maxTicksLimit: 7, callback: (value) => TICKS[spec.y](value) });
  if (ends.length) Object.assign(values, { suggestedMin: Math.min(...ends), suggestedMax: Math.max(...ends) });
  let places = axis(spec.x_title, { precision: spec.x === "whole" ? 0 : undefined, callback: (value) => TICKS[spec.x](value) });
  if (spec.x === "name") {
    const short = (name) => (name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name);
    const labels = spec.series[0].points.map((point) => short(String(point[spec.key])) + (spec.rows ? ` (${VALUES.whole(point.n)})` : ""));
    places = { ...axis(spec.rows ? "" : spec.x_title, { autoSkip: !spec.rows }), type: "category", labels, offset: true, grid: { display: false } };
  } else if (spec.log) {
    const all = datasets[0].data.map(({ x }) => x);
    const range = { min: all[0] / 1.25, max: all.at(-1) * 1.25 };
    const round = Array.from({ length: 16 }, (_, n) => (n % 2 ? 3 : 1) * 10 ** (n >> 1));
    const ticks = (all.length > FEW_POINTS ? round : all).filter((value) => range.min <= value && value <= range.max);
    const afterBuildTicks = (scale) => (scale.ticks = (ticks.length > 1 ? ticks : [all[0], all.at(-1)]).map((value) => ({ value })));
    Object.assign(places, { type: "logarithmic", ...range, afterBuildTicks });
  } else Object.assign(places, { type: "linear", min: spec.range?.[0], max: spec.range?.[1] });

  const label = ({ dataset, raw }) => {
    const format = VALUES[spec.y];
    const interval = raw.low === undefined ? "" : ` (${format(raw.low)} – ${format(raw.high)}), n = ${VALUES.whole(raw.n)}`;
    return `${dataset.label}: ${format(raw.value)}${interval}`;
  };
  const title = ([item]) => item && `${spec.x_title}: ${VALUES[spec.x](item.raw.place)}`;
  return {
    type: "line",
    data: { datasets },
    plugins: [rules, intervals],
    options: {
      animation: false,
      maintainAspectRatio: false,
      parsing: false,
      indexAxis: spec.rows ? "y" : "x",
      layout: { padding: { top: 6, right: 8 } },
      interaction: { mode: "nearest", axis: spec.rows ? "y" : "x", intersect: false },
      scales: spec.rows ? { x: { ...values, type: "linear" }, y: places } : { x: places, y: values },
      plugins: {
        legend: { display: false },
        tooltip: { displayColors: false, callbacks: { label, title }, filter: (item) => spec.series[item.datasetIndex].style !== "guide" },
        rules: { at: spec.rules, colour: colour("--muted") },
      },
    },
  };
}

class ChartElement extends HTMLElement {
  static observedAttributes = ["data-chart"];

  #frame = this.attachShadow({ mode: "open" }).appendChild(document.createElement("div"));
  #canvas = this.#frame.appendChild(document.createElement("canvas"));

  connectedCallback() {
    this.draw();
  }

  attributeChangedCallback(_, old, description) {
    if (old && old !== description) this.draw();
  }

  disconnectedCallback() {
    this.chart?.destroy();
  }

  draw() {
    const spec = JSON.parse(this.dataset.chart);
    const height = spec.rows ? spec.series[0].points.length * ROW_HEIGHT + 64 : 240;
    Object.assign(this.#frame.style, { position: "relative", height: `${height}px` });
    // A canvas knows neither custom properties nor light-dark(), so the browser resolves them first.
    const colour = (name) => {
      this.#frame.style.color = `var(${name})`;
      return getComputedStyle(this.#frame).color;
    };
    this.chart?.destroy();
    this.chart = new Chart(this.#canvas, configuration(spec, colour, { family: getComputedStyle(this).fontFamily }));
  }
}

customElements.define("rankwell-chart", ChartElement);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const element of document.querySelectorAll("rankwell-chart")) element.draw();
});
