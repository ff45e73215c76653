// Plotly, in the page's colours, and the time axis that the charts share.

const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Below these spans, in minutes, time is drawn by the minute, by five, and by the hour.
const MINUTE_SPAN = 2 * 60, SLOT_SPAN = 12 * 60, HOUR_SPAN = 10 * DAY_MINUTES;

/** `figureOf` gives the traces and what it adds to the layout, or nothing for an empty view. */
function chart(host, height, figureOf) {
  const plot = el("div", { role: "img", "aria-label": `Chart: ${host.title}` });
  const empty = el("p", { class: "note" }, "Nothing in this view.");
  host.body.append(plot, empty);
  plot.style.height = `${height}px`;

  function paint() {
    const figure = figureOf();
    plot.hidden = !figure;
    empty.hidden = Boolean(figure);
    if (!figure) return;
    const [traces, { xaxis, yaxis, ...own }] = figure;
    const axis = { fixedrange: true, automargin: true, zeroline: false, gridcolor: color("line") };
    const layout = {
      height,
      margin: { l: 4, r: 8, t: 8, b: 4 },
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: color("soft") },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      hoverlabel: { bgcolor: color("card"), bordercolor: color("line"), font: { color: color("ink") } },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
      dragmode: false,
      xaxis: { ...axis, showgrid: false, ...xaxis },
      yaxis: { ...axis, ticklabelstandoff: 6, ...yaxis },
      ...own,
    };
    Plotly.react(plot, traces, layout, { displayModeBar: false, responsive: true });
  }

  painters.push(paint);
  return paint;
}

/** The step in minutes at which to draw these rows of a series, whose finest is `grain`. */
function stepFor(rows, grain) {
  const span = grain && rows.at(-1).minute - rows[0].minute;
  if (!grain || span > HOUR_SPAN) return DAY_MINUTES;
  if (grain === 60 || span > SLOT_SPAN) return 60;
  return span > MINUTE_SPAN ? 5 : 1;
}

const STEP_NAMES = { 1: "minute", 5: "five minutes", 60: "hour", [DAY_MINUTES]: "day" };
const SHARED_DAYS = DATA.days.first.some((first, i) => first !== DATA.days.last[i]);
const stepNote = (step) => (SHARED_DAYS && step > 60 ? "Per group of days." : `Per ${STEP_NAMES[step]}.`);

/** Stacked bars over time. A layer has a `name`, a `color`, its `rows` and their `measure`. */
function overTime(layers, step, yaxis = {}) {
  const startOf = (row) =>
    step === DAY_MINUTES ? DATA.days.first[row.day] * DAY_MINUTES : Math.floor(row.minute / step) * step;
  const traces = layers
    .filter(({ rows, measure }) => sum(rows, measure))
    .map(({ name, color: tone, rows, measure }) => {
      const bars = [...groupBy(rows, startOf)];
      return {
        type: "bar",
        name: chartText(name),
        x: bars.map(([start]) => isoMinute(start)),
        y: bars.map(([, own]) => sum(own, measure)),
        width: SHARED_DAYS && step > 60 ? undefined : step * MINUTE_MS * 0.84,
        // A day's bar stands over its date. A shorter one starts at its time.
        offset: step < DAY_MINUTES ? step * MINUTE_MS * 0.08 : undefined,
        marker: { color: color(tone) },
      };
    });
  if (!traces.length) return null;
  const tallest = Math.max(...traces.map((trace) => trace.y.reduce((a, b) => Math.max(a, b))));
  const layout = {
    barmode: "stack",
    hovermode: "x unified",
    showlegend: true,
    xaxis: timeAxis(step, traces.flatMap((trace) => trace.x).sort()),
    yaxis: { hoverformat: ",", separatethousands: true, ...(tallest < 6 && { dtick: 1 }), ...yaxis },
  };
  return [traces, layout];
}

function timeAxis(step, times) {
  const [first, last] = [times[0], times.at(-1)].map((time) => Date.parse(`${time}Z`) / MINUTE_MS);
  const daily = step === DAY_MINUTES;
  return {
    type: "date",
    hoverformat: daily ? "%a %-d %b %Y" : "%a %-d %b, %H:%M",
    range: (daily ? [first - step / 2, last + step / 2] : [first, last + step]).map(isoMinute),
    ticklabelstandoff: 5,
    ...(daily && last - first < 5 * DAY_MINUTES && { dtick: DAY_MINUTES * MINUTE_MS }),
    ...(step === 1 && last - first < 8 && { dtick: MINUTE_MS }),
    tickformatstops: [
      { dtickrange: [null, (DAY_MINUTES - 1) * MINUTE_MS], value: "%H:%M\n%-d %b" },
      { dtickrange: [DAY_MINUTES * MINUTE_MS, 27 * DAY_MINUTES * MINUTE_MS], value: "%-d %b" },
    ],
  };
}
