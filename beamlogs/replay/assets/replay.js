// The page of a replay: its verdict, its course over time, and its routes.

const COLORS = {
  "1xx": "people", "2xx": "good", "3xx": "neutral", "4xx": "warn", "5xx": "bad",
  timeout: "violet", refused: "worst", unreachable: "teal", tls: "people", broken_reply: "ink", interrupted: "soft",
};
const grid = document.querySelector(".grid");
const intervals = { starts: DATA.steps.start, ends: DATA.steps.end };
const line = (name, key, tone, dashed) => ({ name, color: tone, values: DATA.steps[key], line: true, dashed });

function showVerdict() {
  for (const [tone, headline, ...sentences] of verdict(DATA)) {
    const details = sentences.filter(Boolean).join(" ");
    grid.append(el("p", { class: `alert ${tone}` }, el("b", {}, headline), ` ${details}`));
  }
}

function showTiles({ totals, rates, unsent }) {
  const failures = (label, count) => [label, number(count), percent(count / totals.requests), count ? "bad" : ""];
  tiles(grid)([
    ["Requests", number(totals.requests), unsent ? `of ${number(totals.requests + unsent)} planned` : "as planned"],
    failures("5xx replies", totals.status_5xx),
    failures("Other failures", totals.failed - totals.status_5xx),
    ["Requests a second", rounded(rates.reached), `${rounded(rates.planned)} planned`],
    ["Latency, p95", latency(totals.p95_ms), `p50 ${latency(totals.p50_ms)}, p99 ${latency(totals.p99_ms)}`],
    ["Longest lag", latency(totals.lag_max_ms), "behind the plan"],
  ]);
}

function showStatuses({ outcomes }) {
  const byGroup = Map.groupBy(outcomes, ({ outcome }) => (isKind(outcome) ? outcome : `${outcome[0]}xx`));
  const groups = [...new Set([...Object.keys(COLORS), ...byGroup.keys()])].filter((name) => byGroup.has(name));
  const countAt = (rows, start) => sum(rows.map(({ starts, counts }) => counts[starts.indexOf(start)] ?? 0));
  const series = groups.map((name) => ({
    name, color: COLORS[name] ?? "soft", values: intervals.starts.map((start) => countAt(byGroup.get(name), start)),
  }));
  const chart = card(grid, "statuses", "Statuses and failures over time", "wide");
  timeChart(chart)({ ...intervals, series });
  chart.say(`Each bar counts the requests sent within ${duration(intervals.ends[0] - intervals.starts[0])}.`);
}

function showOutcomes({ outcomes, totals }) {
  table(card(grid, "outcomes", "Statuses and kinds of failure"), [
    textColumn("Outcome", "outcome"), column("Requests", "count"),
    { title: "Share", value: ({ count }) => count / totals.requests, text: percent },
    column("First", "first", timeOfRun), column("Last", "last", timeOfRun),
  ], { search: false, badges: ({ outcome }) => [isFailure(outcome) && badge("failed", "bad")] })(outcomes);
}

const isOneDay = () => dateOf(intervals.starts[0]) === dateOf(intervals.starts.at(-1));
const timeOfRun = (time) => (isOneDay() ? clockOf(time, true) : moment(time));

function showPace() {
  const chart = (id, title, format, series, note) => {
    const host = card(grid, id, title);
    timeChart(host, { height: 200 })({ ...intervals, series, format });
    host.say(note);
  };
  chart("rate", "Requests a second", rounded, [
    line("Reached", "rate", "people"), line("Planned", "planned_rate", "soft", true)]);
  chart("lag", "Lag", latency, [line("Longest", "lag_max_ms", "warn"), line("Average", "lag_mean_ms", "people")],
    "How long requests had waited beyond their time when they were sent.");
  chart("latency", "Latency", latency, [
    line("Longest", "max_ms", "neutral"), line("p99", "p99_ms", "bad"),
    line("p95", "p95_ms", "warn"), line("p50", "p50_ms", "people"),
  ], "From when a request was due, so the lag is included. Connections that failed are left out.");
}

function showRoutes({ rows, total }) {
  const host = card(grid, "routes", "Routes, worst first", "wide");
  table(host, [
    textColumn("Route", "route"), column("Failed", "failed"), column("Failed %", "failed_share", percent),
    column("Mismatches", "unexpected"), column("Requests", "requests"),
    column("p50", "duration_p50_ms", latency), column("p99", "duration_p99_ms", latency),
    column("Longest", "duration_max_ms", latency),
  ], {
    bar: (row) => row.failed,
    remark: failuresOf,
  })(rows);
  host.say(
    "By 5xx, time-outs and broken replies, then by failed connections, unexpected mismatches and p99.",
    "These times are the server's own, without the lag.",
    rows.length < total && `These are the ${countOf(rows.length, total, "route")} that lead in some column.`,
    rows.length < total && "The table replay_summary has them all, and --routes counts similar paths as one.");
}

function showMismatches({ rows, total }, totals) {
  const host = card(grid, "mismatches", "Statuses that differ from the log's", "wide");
  table(host, [
    { title: "Request", value: ({ method, path }) => `${method} ${path}` },
    column("In the log", "logged_status"), column("Now", "status"), column("Requests", "requests"),
  ], {
    bar: (row) => row.requests, badges: (row) => [row.expected && badge("expected")],
    empty: "No reply had another status than the log has.",
  })(rows);
  host.say(
    totals.expected_mismatches && "A 200 for a logged 304 or 206 is expected: a log lacks the headers behind those.",
    rows.length < total && `These are the first ${countOf(rows.length, total, "row")} of the table replay_mismatches.`);
}

const span = intervals.starts.length ? `, ${timeSpan(intervals.starts[0], intervals.ends.at(-1))} UTC` : "";
document.querySelector("header p").append(`Against ${DATA.target}${span}`);
if (DATA.stopped) document.querySelector("h1").append(" (stopped early)");
showVerdict();
if (DATA.totals) {
  showTiles(DATA);
  showStatuses(DATA);
  showPace();
  showOutcomes(DATA);
  showRoutes(DATA.routes);
  showMismatches(DATA.mismatches, DATA.totals);
}
