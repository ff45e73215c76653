// Bars and lines over time, drawn by uPlot in the page's colours.

const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const DRAG_PIXELS = 6,
  TICK_PIXELS = 76;
const TICK_STEPS = [
  ...[1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 4, 7, 14].map((days) => days * DAY),
];
const MONTH = 30.4 * DAY;

/** Round times on the page's clock, at least `apart` seconds from each other, each with its label. */
function timeTicks(from, to, apart) {
  const step = TICK_STEPS.find((each) => each >= apart);
  const ticks = new Map();
  if (step) {
    const label = (time) => (step >= DAY || isMidnight(time) ? dayOf(time) : clockOf(time, step < MINUTE));
    // Weeks start on Mondays, and 1970 began on a Thursday.
    const shift = step >= 7 * DAY ? 4 * DAY : 0;
    const first = Math.floor((from + offsetAt(from) - shift) / step) * step + shift;
    for (let wall = first; timeAt(wall) <= to; wall += step) ticks.set(timeAt(wall), label(timeAt(wall)));
  } else {
    const months = [1, 2, 3, 6].find((each) => each * MONTH >= apart) ?? 12 * Math.ceil(apart / MONTH / 12);
    const year = wallOf(from).getUTCFullYear();
    for (let month = 0, time = from; time <= to; month += months) {
      time = timeAt(Date.UTC(year, month) / 1000);
      ticks.set(time, dateOf(time).replace(/^\d+ /, ""));
    }
  }
  return new Map([...ticks].filter(([time]) => from <= time && time <= to));
}

/** The index of the interval that holds a time, or null. */
function intervalAt({ starts, ends }, time) {
  const index = starts.findLastIndex((start) => start <= time);
  return index >= 0 && time < ends[index] ? index : null;
}

/** Each bar covers its own interval, from `below` up to the series' value. */
const barPaths =
  ({ starts, ends }, below) =>
  (plot, series) => {
    const fill = new Path2D();
    plot.data[series].forEach((top, i) => {
      if (top === below[i]) return;
      const [left, right] = [starts[i], ends[i]].map((time) => plot.valToPos(time, "x", true));
      const [high, low] = [top, below[i]].map((value) => plot.valToPos(value, "y", true));
      const gap = right - left > 4 ? (right - left) * 0.08 : 0;
      fill.rect(left + gap, high, Math.max(1, right - left - 2 * gap), Math.max(1, low - high));
    });
    return { fill };
  };

function plotSeries(figure) {
  const data = [figure.starts.map((start, i) => (start + figure.ends[i]) / 2)],
    series = [{}];
  let stacked = figure.starts.map(() => 0);
  for (const { values, color: tone, line, dashed } of figure.series) {
    if (line) {
      const points = { size: 5, fill: color(tone), filter: (_, index, show) => (show ? null : alone(data[index])) };
      series.push({ stroke: color(tone), width: 2, dash: dashed ? [6, 4] : [], points });
    } else {
      series.push({ fill: color(tone), width: 0, paths: barPaths(figure, stacked), points: { show: false } });
      stacked = stacked.map((below, i) => below + (values[i] ?? 0));
    }
    data.push(line ? values : stacked);
  }
  return { data, series };
}

/** The values between two gaps, which no line would show. */
const alone = (values) =>
  [...values.keys()].filter((i) => values[i] !== null && (values[i - 1] ?? values[i + 1] ?? null) === null);

function plotAxes({ format, series }) {
  const common = { stroke: color("soft"), font: `12px ${getComputedStyle(document.body).fontFamily}` };
  const whole = series.every(({ values }) => values.every((value) => Number.isInteger(value ?? 0)));
  let ticks = new Map();
  const time = {
    ...common,
    size: 28,
    grid: { show: false },
    ticks: { stroke: color("line"), size: 4 },
    splits(plot, _, from, to) {
      ticks = timeTicks(from, to, ((to - from) * TICK_PIXELS) / plot.width);
      return [...ticks.keys()];
    },
    values: () => [...ticks.values()],
  };
  const amount = {
    ...common,
    grid: { stroke: color("line"), width: 1 },
    ticks: { show: false },
    space: 36,
    values: (_, splits) => splits.map((value) => (whole && value % 1 ? "" : format(value))),
    size: (_, labels) => 14 + 7 * Math.max(1, ...(labels ?? []).map((label) => label.length)),
  };
  return [time, amount];
}

function shadeMarks(plot, marks) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.globalAlpha = 0.13;
  for (const { start, end, color: tone = "bad" } of marks) {
    const left = Math.max(plot.valToPos(start, "x", true), bbox.left);
    const right = Math.min(plot.valToPos(end, "x", true), bbox.left + bbox.width);
    ctx.fillStyle = color(tone);
    if (right > left) ctx.fillRect(left, bbox.top, Math.max(2, right - left), bbox.height);
  }
  ctx.restore();
}

const swatch = (tone) => el("i", { class: "swatch", style: `background: var(--${tone})` });

/**
 * Adds a chart to a card, with its values as a table. Gives the function that shows a figure, or none.
 *
 * A figure has the `starts` of its intervals in order, their `ends` or one `step`, and `series`. Each
 * series has a `name`, a `color` of the style sheet, and `values`; it is stacked as bars, unless it is
 * a `line`, which may be `dashed` and has gaps at null. `format` writes the values, `range` is the
 * [start, end] to show, and `marks` are spans to shade, each with a `start`, an `end` and a `color`.
 * `onClick` is called with the start and end of one interval, and `onSelect` with those of a drag.
 */
function timeChart(host, { height = 240, onClick, onSelect, empty = "Nothing in this view." } = {}) {
  const legend = el("div", { class: "legend" }),
    tip = el("div", { class: "tip" });
  const frame = el("div", { class: "chart", role: "img", "aria-label": `Chart: ${host.title}` });
  const nothing = el("p", { class: "note" }, empty);
  host.body.append(legend, frame, nothing);
  const showValues = valuesTable(host);
  let figure = null,
    plot = null;

  function showTip() {
    const { left } = plot.cursor;
    const index = left >= 0 ? intervalAt(figure, plot.posToVal(left, "x")) : null;
    tip.hidden = index === null;
    if (tip.hidden) return;
    const line = ({ name, color: tone, values }) =>
      el("div", {}, swatch(tone), `${name}: ${figure.format(values[index])}`);
    tip.replaceChildren(el("b", {}, timeSpan(figure.starts[index], figure.ends[index])), ...figure.series.map(line));
    const beside = left > plot.over.clientWidth / 2 ? left - tip.offsetWidth - 12 : left + 12;
    tip.style.left = `${Math.max(-plot.over.offsetLeft, beside)}px`;
  }

  function select() {
    const { left, width } = plot.select,
      { starts, ends } = figure;
    const [from, to] = [left, left + width].map((at) => plot.posToVal(at, "x"));
    const [first, last] = [ends.findIndex((end) => end > from), starts.findLastIndex((start) => start < to)];
    plot.setSelect({ width: 0, height: 0 }, false);
    // The callback may redraw this chart, so uPlot first finishes with the event.
    if (width && first >= 0 && first <= last) setTimeout(() => onSelect(starts[first], ends[last]));
  }

  function listenForClicks() {
    let pressedAt = 0;
    plot.over.addEventListener("pointerdown", (event) => (pressedAt = event.clientX));
    plot.over.addEventListener("click", (event) => {
      const index = intervalAt(figure, plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x"));
      const dragged = Math.abs(event.clientX - pressedAt) >= DRAG_PIXELS;
      if (index !== null && !dragged) onClick(figure.starts[index], figure.ends[index]);
    });
    plot.over.style.cursor = "pointer";
  }

  function draw() {
    plot?.destroy();
    plot = null;
    if (!figure || !frame.clientWidth) return;
    const { data, series } = plotSeries(figure);
    plot = new uPlot(
      {
        width: frame.clientWidth,
        height,
        series,
        axes: plotAxes(figure),
        padding: [10, 30, 0, 0],
        legend: { show: false },
        scales: {
          x: { time: false, range: () => figure.range },
          y: { range: (_, __, most) => [0, most > 0 ? most * 1.05 : 1] },
        },
        cursor: {
          y: false,
          points: { show: false },
          drag: { x: Boolean(onSelect), setScale: false, dist: DRAG_PIXELS },
        },
        hooks: {
          setCursor: [() => plot && showTip()],
          setSelect: [select],
          drawAxes: [(own) => shadeMarks(own, figure.marks)],
        },
      },
      data,
      frame,
    );
    tip.hidden = true;
    plot.over.append(tip);
    if (onClick) listenForClicks();
  }

  const values = () => ({
    columns: [
      { title: "When", value: (i) => figure.starts[i], text: (start, i) => timeSpan(start, figure.ends[i]) },
      ...figure.series.map((each) => ({ title: each.name, value: (i) => each.values[i], text: figure.format })),
    ],
    rows: [...figure.starts.keys()],
    open: onClick && ((i) => onClick(figure.starts[i], figure.ends[i])),
  });

  frame.style.height = `${height}px`;
  new ResizeObserver(() => frame.clientWidth !== plot?.width && draw()).observe(frame);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  return (given) => {
    figure = null;
    if (given?.starts.length && given.series.length) {
      const ends = given.ends ?? given.starts.map((start) => start + given.step);
      figure = { format: number, marks: [], range: [given.starts[0], ends.at(-1)], ...given, ends };
    }
    frame.hidden = !figure;
    nothing.hidden = Boolean(figure);
    legend.replaceChildren(...(figure?.series ?? []).map((each) => el("span", {}, swatch(each.color), each.name)));
    showValues(figure && values);
    draw();
  };
}
