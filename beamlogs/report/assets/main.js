// Build the sections, and repaint them when a filter changes.

const [fromInput, toInput, resetButton] = ["from", "to", "reset"].map((id) => document.getElementById(id));

function repaint() {
  const { first, last } = DATA.days;
  const ends = [first[view.from], last[view.to]].map((day) => dateOf((day ?? 0) * DAY_MINUTES));
  const days = view.from > view.to ? "No records on these days" : [...new Set(ends)].join(" – ");
  const audience = ["People only", "Bots only"][view.audience];
  document.getElementById("span").textContent =
    [days, audience, `Times are in ${DATA.timezone}`].filter(Boolean).join(" · ");
  resetButton.disabled = !narrowed();
  for (const paint of painters) paint();
}

function chooseDays() {
  const { first, last } = DATA.days;
  const dayOf = (input, otherwise) => (input.value ? input.valueAsNumber / MINUTE_MS / DAY_MINUTES : otherwise);
  const [from, to] = [dayOf(fromInput, -Infinity), dayOf(toInput, Infinity)].sort((a, b) => a - b);
  view.from = last.filter((day) => day < from).length;
  view.to = first.filter((day) => day <= to).length - 1;
  repaint();
}

function showAllDays() {
  fromInput.value = fromInput.min = toInput.min = isoDay(DATA.days.first[0]);
  toInput.value = fromInput.max = toInput.max = isoDay(DATA.days.last.at(-1));
}

function addFilters() {
  const audience = document.getElementById("audience");
  const labels = [[EVERYONE, "Everyone"], [PEOPLE, "People"], [BOTS, "Bots"]];
  segments(audience, "audience", labels, EVERYONE, (value) => { view.audience = value; repaint(); });
  audience.hidden = !DATA.traffic;
  document.getElementById("range").hidden = LAST_PERIOD < 1;
  if (LAST_PERIOD < 1) return;
  showAllDays();
  fromInput.addEventListener("change", chooseDays);
  toInput.addEventListener("change", chooseDays);
  resetButton.addEventListener("click", () => { showAllDays(); chooseDays(); });
}

/** Widen each card that would stand alone in its row. */
function fillRows() {
  const isHalf = (part) => part?.matches(".card:not(.wide, .third)");
  for (const grid of document.querySelectorAll(".grid")) {
    let inRow = 0;
    for (const part of grid.children) {
      inRow = isHalf(part) ? inRow + 1 : 0;
      if (inRow % 2 && !isHalf(part.nextElementSibling)) part.classList.add("wide");
    }
  }
}

document.getElementById("title").textContent = document.title;
addFilters();
overviewSection();
if (DATA.traffic) for (const add of [whenSection, whatSection, whoSection, journeysSection]) add();
if (DATA.levels) levelsSection();
trustSection();
fillRows();
repaint();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
