// Sessions, and the ways through the site.

const BANDS = ["One page", "Under 10s", "10–30s", "30s–1m", "1–3m", "3–10m", "10–30m", "30m or more"];
// More pages in a column of the flow diagram, and their labels would overlap.
const FLOW_PAGES = 9, FLOW_PATHS = 60, CHARACTER_PIXELS = 7.5;
const TRAVELLERS = { exclude: "people", only: "bots", include: "people and bots" }[DATA.journeyBots];
const hasJourneys = () =>
  view.audience === EVERYONE || view.audience === { exclude: PEOPLE, only: BOTS }[DATA.journeyBots];
const pagesOf = (row) => row.name.split("\n");

function journeysSection() {
  const grid = section("journeys", "Journeys");
  if (!DATA.lists.duration) return hint(grid, `There are no sessions of ${TRAVELLERS}.`);
  const why = grid.appendChild(el("p", { class: "note" }, `Journeys are of ${TRAVELLERS}, and cannot be narrowed. --bots changes that.`));
  painters.push(() => {
    for (const part of grid.children) part.hidden = hasJourneys() === (part === why);
  });
  tiles(grid, () => {
    const { count, views: bounces, amount } = totalOf("duration");
    return [
      [`Sessions of ${TRAVELLERS}`, number(count)],
      ["Bounce rate", percent(bounces / count), `${plural(bounces, "session")} of one page`],
      [DATA.journeyRequests === "all" ? "Hits per session" : "Pages per session", count ? (totalOf("depth").count / count).toFixed(2) : "–"],
      ["Mean duration", duration(amount / count / 1000), "from first page view to last"],
    ];
  });
  if (DATA.lists.path) flowCard(grid);
  if (DATA.funnel.length) funnelCard(grid);
  const sessions = counted("Sessions");
  const bounce = { title: "Bounce", value: (row) => row.views / row.count, text: percent };
  listCard(grid, "entry", "Entry pages", [named("Page"), sessions, { ...SHARE, optional: true }, bounce]);
  listCard(grid, "exit", "Exit pages", [named("Page"), sessions, SHARE]);
  listCard(grid, "path", "Commonest paths", [named("First pages", (row) => pagesOf(row).join(" → ")), sessions]);
  if (DATA.related.name.length) relatedCard(grid);
  durationCard(grid);
  if (!DATA.funnel.length) {
    const note = el("p", { class: "note" }, "--step adds a funnel, as in --step /cart /checkout /thank-you.");
    grid.append(note);
  }
}

/** The commonest paths that fit the diagram, each with its first `pages`. */
function flowPaths(steps) {
  const columns = Array.from({ length: steps }, () => new Set());
  const fits = (page, step) => columns[step].has(page) || columns[step].size < FLOW_PAGES;
  const paths = [];
  for (const row of listOf("path").slice(0, FLOW_PATHS)) {
    const pages = pagesOf(row).slice(0, steps);
    if (!pages.every(fits)) continue;
    pages.forEach((page, step) => columns[step].add(page));
    paths.push({ ...row, pages });
  }
  return paths;
}

function flowCard(grid) {
  const host = card(grid, "flow", "How sessions begin", "wide");
  chart(host, 400, () => {
    const width = host.body.clientWidth, steps = width < 600 ? 2 : 4;
    const paths = flowPaths(steps);
    if (!paths.length) return null;
    const covered = sum(paths) / totalOf("path").count;
    host.say(
      `${plural(paths.length, "common path")}: ${percent(covered)} of the sessions that move on from their first page.`,
      "A reload is no move.",
      covered < 0.3 && "--routes folds pages such as /product/:id into one, and shows more.",
    );
    const nodes = new Map();
    const nodeOf = (step, page) => {
      const key = `${step} ${page}`;
      if (!nodes.has(key)) nodes.set(key, { index: nodes.size, page });
      return nodes.get(key).index;
    };
    const moves = paths.flatMap((row) => {
      const stops = row.pages.map((page, step) => nodeOf(step, page));
      return stops.slice(1).map((target, i) => ({ source: stops[i], target, count: row.count }));
    });
    const links = [...groupBy(moves, (move) => `${move.source} ${move.target}`).values()];
    const pages = [...nodes.values()].map((node) => node.page);
    // The labels of the last two columns share one gap.
    const room = Math.floor(width / (steps - 1) / 2 / CHARACTER_PIXELS);
    const tones = ["people", "good", "bots", "worst", "bad", "neutral"], distinct = [...new Set(pages)];
    const colors = pages.map((page) => color(tones[Math.min(distinct.indexOf(page), tones.length - 1)]));
    const trace = {
      type: "sankey", arrangement: "fixed", valueformat: ",", valuesuffix: " sessions",
      textfont: { color: color("ink"), size: 12, shadow: "none" },
      node: {
        label: pages.map((page) => chartText(shortPath(page, room))),
        customdata: pages.map((page) => chartText(clipped(page, 120))),
        hovertemplate: "%{customdata}<extra>%{value}</extra>",
        color: colors, align: "left", pad: 14, thickness: 10, line: { width: 0 },
      },
      link: {
        source: links.map(([move]) => move.source),
        target: links.map(([move]) => move.target),
        value: links.map((own) => sum(own)),
        color: links.map(([move]) => translucent(colors[move.source])),
        hovertemplate: "%{source.customdata} → %{target.customdata}<extra>%{value}</extra>",
      },
    };
    return [[trace], { margin: { l: 2, r: 2, t: 8, b: 12 } }];
  });
}

// Paths differ at their ends.
const shortPath = (path, most) => (path.length > most ? `…${path.slice(1 - most)}` : path);
const translucent = (hex) => `rgba(${hex.match(/\w\w/g).map((pair) => parseInt(pair, 16))},0.22)`;

function funnelCard(grid) {
  const host = card(grid, "funnel", "Funnel", "wide");
  const share = (title, key, optional) =>
    ({ title, value: (row) => row[key], text: (value) => percent(value ?? NaN), optional });
  const columns = [
    { title: "Step", value: (row) => row.step, text: (step, row) => `${step}. ${row.pattern}` },
    counted("Sessions"),
    share("Of the step before", "from_previous"),
    share("Of the first", "from_start", true),
    { title: "Median wait", value: (row) => row.median_seconds, text: duration, optional: true },
  ];
  const rowsInView = () => {
    host.say(narrowed() && "For all days: the funnel cannot be narrowed here. --since and --until do that.");
    return DATA.funnel.map((row) => ({ ...row, count: row.sessions }));
  };
  table(host, columns, rowsInView, { search: false });
}

function relatedCard(grid) {
  const host = card(grid, "related", "Related pages");
  const related = groupBy(rowsOf(DATA.related), (row) => row.name);
  const options = [...related.keys()].map((page) => el("option", { value: page }, page));
  const choice = el("select", { "aria-label": "The page whose related pages are shown" }, ...options);
  host.body.append(choice);
  const score = { title: "Score", value: (row) => row.score, text: (value) => value.toFixed(3) };
  const rowsInView = () => {
    host.say(
      narrowed() && "For all days: this cannot be narrowed.",
      "Pages seen in the same sessions more often than chance would have it.",
      "The busiest pages are offered here, and all are in related_pages/.",
    );
    return related.get(choice.value).map((row) => ({ ...row, count: row.score * 1000 }));
  };
  const paint = table(host, [named("Seen with", (row) => row.detail), score], rowsInView, { search: false });
  choice.addEventListener("change", paint);
}

function durationCard(grid) {
  chart(card(grid, "duration", "Sessions by duration"), 280, () => {
    const counts = new Map(listOf("duration").map((row) => [Number(row.name), row.count]));
    const trace = {
      type: "bar", orientation: "h", y: BANDS, x: BANDS.map((_, band) => counts.get(band) ?? 0),
      marker: { color: color("people") }, hovertemplate: "%{y}: %{x:,} sessions<extra></extra>",
    };
    const yaxis = { type: "category", autorange: "reversed", showgrid: false };
    return counts.size ? [[trace], { xaxis: { showgrid: true }, yaxis }] : null;
  });
}
