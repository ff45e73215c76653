// The reader's filters, and the sums under them.

const PEOPLE = 0, BOTS = 1, EVERYONE = 2;
const LAST_PERIOD = DATA.days.first.length - 1;
const view = { from: 0, to: LAST_PERIOD, audience: EVERYONE };

const narrowed = () => view.from > 0 || view.to < LAST_PERIOD;
const inDays = (day) => (day < 0 ? !narrowed() : view.from <= day && day <= view.to);
// Application logs have no audience, and are marked as everyone's.
const inAudience = (bot) => view.audience === EVERYONE || bot === view.audience || bot === EVERYONE;
const inView = (row) => inDays(row.day) && inAudience(row.bot);

const unpacked = new WeakMap();

function rowsOf(columns) {
  if (!columns) return [];
  if (!unpacked.has(columns)) {
    const names = Object.keys(columns);
    const row = (_, i) => Object.fromEntries(names.map((name) => [name, columns[name][i]]));
    unpacked.set(columns, columns[names[0]].map(row));
  }
  return unpacked.get(columns);
}

const sum = (rows, measure = "count") => rows.reduce((total, row) => total + row[measure], 0);
const byCount = (a, b) => b.count - a.count;

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

const measuresOf = (rows) => ({
  count: sum(rows),
  views: sum(rows, "views"),
  amount: sum(rows, "amount"),
});

const trafficInView = () => rowsOf(DATA.traffic?.rows).filter(inView);
const totalOf = (kind) => measuresOf(rowsOf(DATA.lists[kind]?.totals).filter(inView));

/** The names of a list that have anything in view, most first, each with its details. */
function listOf(kind, wanted = inView) {
  const list = DATA.lists[kind];
  const names = groupBy(rowsOf(list?.cells).filter(wanted), (cell) => cell.name);
  const detailsOf = (cells) =>
    [...groupBy(cells.filter((cell) => cell.detail), (cell) => cell.detail)]
      .map(([index, own]) => ({ name: list.details[index], count: sum(own) }))
      .sort(byCount);
  return [...names]
    .map(([index, cells]) => ({ name: list.names[index], ...measuresOf(cells), details: detailsOf(cells) }))
    .sort(byCount);
}

/** Distinct visitors: each is counted on the first of their days in view. */
function visitorsInView() {
  const visits = rowsOf(DATA.visitors.days).filter((v) => v.bot === view.audience && inDays(v.day));
  const exact = DATA.visitors.exact || view.from === 0 || view.from === view.to;
  const known = DATA.visitors.exact || view.from === 0;
  return { exact, count: sum(known ? visits.filter((v) => v.before < view.from) : visits) };
}

/** The worst five minutes, each widened over its neighbours while they have a third as many. */
function burstsOf(kind) {
  const slots = listOf(kind);
  const free = new Map(slots.map((slot) => [slot.name, slot]));
  const bursts = [];
  for (const peak of slots) {
    if (!free.delete(peak.name)) continue;
    const members = [peak];
    for (const step of [-5, 5]) {
      for (let at = peak.name + step; free.get(at)?.count * 3 >= peak.count; at += step) {
        members.push(free.get(at));
        free.delete(at);
      }
    }
    const starts = members.map((slot) => slot.name);
    bursts.push({
      start: Math.min(...starts),
      end: Math.max(...starts) + 5,
      count: sum(members),
      cause: peak.details[0]?.name,
    });
  }
  return bursts.sort((a, b) => byCount(a, b) || a.start - b.start);
}
