// What was asked for, and how it was served.

// CloudFront's result types that were answered from its cache, and those that were not.
const CACHED = /^(Hit|RefreshHit|OriginShieldHit)$/i, FETCHED = /^Miss$/i;

function whatSection() {
  const grid = section("what", "What");
  listCard(grid, "page", "Top pages", [named("Page"), counted("Page views"), SHARE, BYTES]);
  listCard(grid, "asset", "Assets", [named("File"), HITS, SHARE, BYTES]);
  listCard(grid, "referrer", "Outside referrers", [named("Site"), HITS, VIEWS], {
    note: siteNote(),
    remark: (row) => (/^(\w+:\/\/)?[^/]*\/?$/.test(row.details[0]?.name) ? "" : detailsOf("", 1)(row)),
  });
  listCard(grid, "not_found", "Not found (404)", [named("Path"), HITS], { remark: detailsOf("from ", 2) });
  listCard(grid, "request", "Other requests", [named("Path"), HITS, BYTES], {
    note: "Posts, redirects, refusals and errors.",
    remark: detailsOf("", 3),
  });
  if (DATA.lists.host?.distinct > 1) listCard(grid, "host", "Hosts", [named("Host"), HITS, VIEWS, BYTES]);
  if (DATA.latency) latencyCards(grid);
  if (DATA.lists.cache) cacheCards(grid);
  if (!DATA.latency) {
    hint(grid, "These logs hold no durations. Log $request_time (nginx) or %D (Apache), " +
      "and name it in --log_format, to see the latency of each route.");
  }
}

function siteNote() {
  if (!DATA.sites.length) return "--site leaves out the site's own name, should it be among these.";
  const guess = DATA.sitesGuessed ? " That is a guess, which --site overrules." : "";
  return `Left out as the site itself: ${DATA.sites.join(", ")}.${guess}`;
}

function latencyCards(grid) {
  const levels = [["p50_ms", "Median", "people"], ["p95_ms", "95%", "warn"], ["p99_ms", "99%", "bad"]];
  const error = `Percentiles are within ${DATA.sketchError * 100}% of the true ones, before rounding.`;
  const ofAudience = (columns) => rowsOf(columns).filter((row) => row.bot === view.audience);

  tiles(grid, () => {
    const [whole] = ofAudience(DATA.latency.whole);
    const days = narrowed() ? "for all days" : "";
    return whole ? levels.map(([key, name]) => [`Latency, ${name.toLowerCase()}`, latency(whole[key]), days]) : [];
  });

  const routes = card(grid, "route_latency", "Latency by route");
  const columns = levels.map(([key, title]) => ({ title, value: (row) => row[key], text: latency }));
  table(routes, [named("Route"), counted("Hits", "count", true), ...columns], () => {
    const listed = new Set(DATA.latency.routes.name).size, { distinct } = DATA.latency;
    routes.say(
      narrowed() && "For all days: this table cannot be narrowed by day.",
      error,
      listed < distinct && `Cut to ${number(listed)} of ${number(distinct)}. The full table is latency/.`,
    );
    return ofAudience(DATA.latency.routes).sort(byCount);
  });

  if (LAST_PERIOD < 1) return;
  const daily = card(grid, "latency", "Latency by day");
  chart(daily, 320, () => {
    const rows = ofAudience(DATA.latency.days).filter((row) => inDays(row.day));
    const x = rows.map((row) => isoMinute(DATA.days.first[row.day] * DAY_MINUTES));
    const traces = levels.map(([key, name, tone]) => ({
      type: "scatter", mode: rows.length > 40 ? "lines" : "lines+markers", name, x,
      y: rows.map((row) => row[key]), line: { color: color(tone) },
    }));
    const yaxis = { rangemode: "tozero", ticksuffix: " ms", tickformat: ",~r", hoverformat: ",.3~r" };
    return rows.length ? [traces, { hovermode: "x unified", xaxis: timeAxis(DAY_MINUTES, x), yaxis }] : null;
  });
}

function cacheCards(grid) {
  tiles(grid, () => {
    const results = listOf("cache");
    const [cached, fetched] = [CACHED, FETCHED].map((kind) => results.filter((row) => kind.test(row.name)));
    const ratio = (measure) => percent(sum(cached, measure) / sum([...cached, ...fetched], measure));
    return [
      ["Cache hit ratio", ratio("count"), "of cache hits and misses; errors are left out"],
      ["Bytes from the cache", ratio("amount"), `${size(sum(fetched, "amount"))} were misses`],
    ];
  });
  listCard(grid, "cache", "Cache results", [named("Result"), HITS, SHARE, BYTES]);
  listCard(grid, "edge", "Edge locations", [named("Edge"), HITS, SHARE, BYTES]);
}
