// The headline figures, and everything over time.

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MOST_BURSTS = 6;
// 1970 began on a Thursday.
const weekdayOf = (minute) => (((Math.floor(minute / DAY_MINUTES) + 3) % 7) + 7) % 7;
const hourOf = (minute) => Number(clockOf(minute).slice(0, 2));

function overviewSection() {
  const grid = section("overview");
  const { rejected, damaged_files: damaged, lines, warnings } = DATA.trust;
  const faults = [
    damaged && `${plural(damaged, "file")} could be read only in part.`,
    rejected * 100 > lines && `${plural(rejected, "line")} could not be read.`,
    !damaged && warnings.length && `Warning: ${warnings[0].replace(/\.$/, "")}.`,
    !damaged && warnings.length > 1 && `There are ${plural(warnings.length, "warning")} in all.`,
  ].filter(Boolean);
  if (faults.length) {
    grid.append(el("p", { class: "alert" }, `${faults.join(" ")} `, el("a", { href: "#trust" }, "Details")));
  }
  if (!DATA.traffic && !DATA.levels) hint(grid, "No record was counted. The account below says why.");
  if (!DATA.traffic) return;
  tiles(grid, () => {
    const rows = trafficInView(), { count, views, amount } = measuresOf(rows);
    const byBots = (measure) =>
      view.audience === EVERYONE && sum(rows, measure)
        ? `${percent(sum(rows.filter((row) => row.bot), measure) / sum(rows, measure))} by bots`
        : "";
    const visitors = visitorsInView();
    const bots = view.audience === EVERYONE ? "distinct, bots included" : "distinct";
    return [
      ["Hits", number(count), byBots("count")],
      ["Page views", number(views), byBots("views")],
      ["Visitors", number(visitors.count), visitors.exact ? bots : "not exact: each day counts anew"],
      ["Sessions", hasJourneys() ? number(totalOf("duration").count) : "–", `of ${TRAVELLERS}`],
      ["Transferred", size(amount), plural(amount, "byte")],
      ["Server errors", number(sum(rows, "s5")), count ? `${percent(sum(rows, "s5") / count)} of hits` : ""],
    ];
  });
}

function whenSection() {
  const grid = section("when", "When");
  trafficCard(grid);
  heatCard(grid);
  statusCard(grid);
  listCard(grid, "status", "Statuses", [named("Status", statusName), HITS, SHARE]);
  if (DATA.lists.burst) burstCard(grid, "burst", "Worst bursts of server errors", "5xx");
}

function trafficCard(grid) {
  const host = card(grid, "traffic", "Traffic", "wide");
  let shown = "count";
  const paint = chart(host, 250, () => {
    let rows = trafficInView();
    if (!rows.length) return null;
    let step = stepFor(rows, DATA.traffic.grain);
    if (shown === "visitors") {
      step = Math.max(step, 60);
      rows = rowsOf(DATA.visitors[step === 60 ? "hours" : "days"]).filter(inView);
    }
    host.say(stepNote(step));
    const measure = shown === "visitors" ? "count" : shown;
    const layer = (name, tone, bot) => ({ name, color: tone, measure, rows: rows.filter((r) => r.bot === bot) });
    const bytes = shown === "amount" ? { tickformat: "~s", ticksuffix: "B", hoverformat: ".3s" } : {};
    return overTime([layer("People", "people", PEOPLE), layer("Bots", "bots", BOTS)], step, bytes);
  });
  const measures = [["count", "Hits"], ["views", "Page views"], ["visitors", "Visitors"], ["amount", "Bytes"]];
  const holder = el("div", { class: "segments", role: "radiogroup", "aria-label": "Measure" });
  host.head.append(segments(holder, "measure", measures, shown, (value) => { shown = value; paint(); }));
}

function heatCard(grid) {
  const host = card(grid, "week", "Hits by hour and weekday");
  chart(host, 240, () => {
    const whole = DATA.traffic.week;
    host.say(whole && narrowed() && "For all days: in a log this long, hours cannot be narrowed.");
    const rows = whole ? rowsOf(whole).filter((row) => inAudience(row.bot)) : trafficInView();
    const z = WEEKDAYS.map(() => Array(24).fill(0));
    for (const row of rows) z[weekdayOf(row.minute)][hourOf(row.minute)] += row.count;
    const trace = {
      type: "heatmap", z, zmin: 0, zmax: Math.max(1, ...z.flat()), y: WEEKDAYS, xgap: 2, ygap: 2,
      colorscale: [[0, color("page")], [1e-9, color("tint")], [1, color("people")]],
      colorbar: { thickness: 8, outlinewidth: 0, xpad: 4, ypad: 0 },
      hovertemplate: "%{y} %{x}:00, %{z:,} hits<extra></extra>",
    };
    const yaxis = { autorange: "reversed", showgrid: false, ticks: "", dtick: 1 };
    return rows.length ? [[trace], { xaxis: { dtick: 3, ticksuffix: "h", ticks: "" }, yaxis }] : null;
  });
}

function statusCard(grid) {
  const host = card(grid, "answers", "Statuses over time");
  const classes = [["2xx", "good"], ["3xx", "neutral"], ["4xx", "warn"], ["5xx", "bad"]];
  chart(host, 240, () => {
    const rows = trafficInView();
    const layers = classes.map(([name, tone]) => ({ name, color: tone, rows, measure: `s${name[0]}` }));
    return rows.length ? overTime(layers, stepFor(rows, DATA.traffic.grain)) : null;
  });
}

function burstCard(grid, kind, title, what) {
  const host = card(grid, kind, title);
  const when = { title: "When", value: (row) => row.start, text: (start, row) => timeSpan(start, row.end) };
  const rowsInView = () => {
    const { dated, distinct } = DATA.lists[kind];
    const bursts = burstsOf(kind);
    host.say(
      bursts.length > MOST_BURSTS && `The ${MOST_BURSTS} worst.`,
      dated < distinct && `Found among the ${number(dated)} worst five-minute intervals of all days.`,
    );
    return bursts.slice(0, MOST_BURSTS);
  };
  const remark = (row) => (row.cause ? `commonest at its peak: ${clipped(row.cause, 140)}` : "");
  table(host, [when, counted(what)], rowsInView, { search: false, remark });
}

const STATUS_NAMES = {
  101: "Switching protocols", 200: "OK", 201: "Created", 202: "Accepted", 204: "No content",
  206: "Partial content", 301: "Moved permanently", 302: "Found", 303: "See other",
  304: "Not modified", 307: "Temporary redirect", 308: "Permanent redirect", 400: "Bad request",
  401: "Unauthorized", 403: "Forbidden", 404: "Not found", 405: "Method not allowed",
  408: "Request timeout", 410: "Gone", 413: "Content too large", 416: "Range not satisfiable",
  429: "Too many requests", 499: "Client closed request", 500: "Internal server error",
  501: "Not implemented", 502: "Bad gateway", 503: "Service unavailable", 504: "Gateway timeout",
};
const statusName = (row) => `${row.name} ${STATUS_NAMES[row.name] ?? ""}`.trim();
