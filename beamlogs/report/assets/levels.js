// Application and error logs.

// The gravest are drawn first, at the axis, where a few can still be seen.
const LEVEL_TONES = {
  FATAL: "worst", ERROR: "bad", WARN: "warn", NOTICE: "good", INFO: "people", DEBUG: "neutral",
  TRACE: "land", none: "soft",
};

function levelsSection() {
  const grid = section("application", "Application");
  const levels = Object.keys(LEVEL_TONES).filter((level) => level in DATA.levels.rows);
  const inRange = () => rowsOf(DATA.levels.rows).filter(inView);
  tiles(grid, () => levels.map((level) => [level === "none" ? "No level" : level, number(sum(inRange(), level))]));

  const host = card(grid, "levels", "Messages by level", "wide");
  chart(host, 240, () => {
    const rows = inRange();
    if (!rows.length) return null;
    const step = stepFor(rows, DATA.levels.grain);
    host.say(stepNote(step), view.audience !== EVERYONE && "These logs do not tell people from bots.");
    return overTime(levels.map((name) => ({ name, color: LEVEL_TONES[name], rows, measure: name })), step);
  });
  if (DATA.lists.level_burst) burstCard(grid, "level_burst", "Worst bursts of errors", "Errors");
  listCard(grid, "message", "Commonest errors", [named("Message"), counted("Count")], {
    note: "First lines of ERROR and FATAL messages, with # for each number.",
  });
  if (DATA.lists.match) matchCard(grid);
}

function matchCard(grid) {
  const host = card(grid, "match", "Matches of --pattern", "wide");
  const rowsInView = () => {
    host.say(narrowed() && "For all days: this cannot be narrowed.", "The 100 commonest of each level.");
    return listOf("match", () => true);
  };
  table(host, [named("Match"), counted("Count")], rowsInView, { remark: detailsOf("", 7) });
}
