// What changed, the patterns, the threats and a client's sessions. Each fills a body from its answer.

const MEASURE_FORMATS = { error_rate: percent, latency };
const MEASURE_NAMES = { traffic: "Hits", errors: "Errors", error_rate: "Error rate", latency: "95th percentile", events: "Events" };

function section(body, title, { count, rows }, columns, options = {}) {
  const head = el("div", { class: "head" }, el("h4", {}, title)), own = el("div", { "data-section": title });
  body.append(head, own);
  table({ title, head, body: own }, columns, { first: 25, ...options })(rows);
  if (count > rows.length) own.append(el("p", { class: "note" }, `These are the first ${number(rows.length)} of ${number(count)}.`));
}

const remarkOn = (body, text) => body.append(el("p", { class: "note" }, text));
const timeColumn = (title, key) => column(title, key, (time) => moment(Math.floor(time)));
const sideColumn = (title, key) => column(title, key, (value, row) => (MEASURE_FORMATS[row.measure] ?? number)(value));
const measureColumn = { title: "Measure", value: (row) => MEASURE_NAMES[row.measure] ?? row.measure, words: true };

function showChanges(body, { comparison, changes, incidents, notes }, view) {
  const [windows] = comparison.rows, sides = [sideColumn("Before", "before"), sideColumn("After", "after")];
  if (windows) {
    const what = view.since || view.until ? "" : "The largest incident: ";
    remarkOn(body, `${what}${timeSpan(windows.since, windows.until)}, against ${timeSpan(windows.baseline_since, windows.baseline_until)}.`);
    section(body, "How it moved", comparison, [measureColumn, ...sides], { search: false, badges: (row) => [row.moved && badge("moved", "warn")] });
    const toItsRecords = (row) => go({
      table: row.measure === "events" ? "events" : "hits", by: [], page: null, open: null, tab: null,
      since: typedTime(windows.since), until: typedTime(windows.until), where: [...new Set([...view.where, row.condition])],
    });
    section(body, "What explains it", changes,
      [textColumn("Condition", "condition"), measureColumn, ...sides, column("Share of the change", "share", percent)],
      { bar: (row) => row.share, open: toItsRecords, empty: "No condition stands out." });
  }
  notes.forEach((note) => remarkOn(body, `${sentence(note)}.`));
  section(body, "Incidents", incidents,
    [{ title: "When", value: (row) => row.start, text: (start, row) => timeSpan(start, row.end) }, textColumn("Measure", "measure")],
    { open: (row) => chooseTime(row.start, row.end), empty: "No incident was found. Drag across the timeline to compare a time with the one before it." });
}

function showPatterns(body, { patterns }) {
  section(body, "Message patterns", patterns,
    [textColumn("Template", "template"), column("Count", "count"), timeColumn("First", "first_seen"), timeColumn("Last", "last_seen")], {
      badges: (row) => [row.level && badge(row.level, /ERROR|FATAL/.test(row.level) ? "bad" : "")],
      remark: (row) => row.example, empty: "There are no events in this view.",
    });
}

function showThreats(body, { leaks, threats, proxied_threats: proxied, crawler_costs: costs }, view) {
  const columns = [textColumn("Client", "client"), column("Hits", "hits"), timeColumn("First", "first_seen"), timeColumn("Last", "last_seen")];
  const options = {
    bar: (row) => row.hits, remark: (row) => row.evidence, open: (row) => openSessions(row.client), empty: "No client was found to be a threat.",
    badges: (row) => [badge(row.kind.replace("_", " "), "bad"), row.proxy && badge(`through ${row.proxy}`)],
  };
  if (view.where.length && view.table !== "events") remarkOn(body, "Clients are judged by the hits in this view alone. Without its conditions the judgement is sounder.");
  if (leaks.count) {
    section(body, "Possible leaks: the site answered these probes", leaks,
      [textColumn("Path", "path"), column("Clients", "clients"), column("Size", "bytes", size), timeColumn("Last", "last_seen")]);
  }
  section(body, "Threats", threats, columns, options);
  if (proxied.count) section(body, "Sent through a proxy, whose address this is", proxied, columns, options);
  if (costs.count) {
    section(body, "Crawlers", costs, [textColumn("Crawler", "crawler"), textColumn("Purpose", "crawler_kind"), column("Hits", "hits"), column("Bytes", "bytes", size)],
      { bar: (row) => row.hits, first: 10 });
  }
}

function showSessions(body, { sessions, keep }, view) {
  const steps = (row) => row.paths.map((path, i) => `${clockOf(row.times[i], true)} ${path ?? "(no path)"}`).join(" → ");
  const toItsHits = (times) => go({ table: "hits", where: [keep], tab: null, client: null, page: null, open: null, ...times });
  body.append(el("div", { class: "tools" }, button("Show all its hits", () => toItsHits({ since: null, until: null }))));
  section(body, `Sessions of ${view.client}`, sessions,
    [timeColumn("Start", "start"), column("Hits", "hits"), column("Lasted", "duration_s", duration), textColumn("Visitor", "visitor")], {
      bar: (row) => row.hits, remark: (row) => steps(row) + (row.hits > row.paths.length ? " → …" : ""), empty: "This client has no hits.",
      open: (row) => toItsHits({ since: typedTime(Math.floor(row.start)), until: typedTime(Math.floor(row.end) + 1) }),
    });
  remarkOn(body, "A session is all the requests of an address and a user agent, up to a pause of 30 minutes. These are from all of the logs, whatever the view.");
}

const FINDINGS = { changes: showChanges, patterns: showPatterns, threats: showThreats, sessions: showSessions };
