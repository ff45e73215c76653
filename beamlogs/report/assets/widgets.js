// Cards, tiles and tables. Text enters the page through `append` and attributes, never as markup.

const FIRST_ROWS = 10;
const painters = [];

function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function section(id, title) {
  const grid = el("div", { class: "grid" });
  const heading = title ? [el("h2", {}, title)] : [];
  document.getElementById("main").append(el("section", { id }, ...heading, grid));
  if (title) document.getElementById("nav").append(el("a", { href: `#${id}` }, title));
  return grid;
}

const hint = (grid, text) => grid.append(el("p", { class: "note" }, text));

function card(grid, id, title, width = "") {
  const head = el("div", { class: "head" }, el("h3", {}, title));
  const body = el("div"), note = el("p", { class: "note" });
  grid.append(el("div", { class: `card ${width}`, id }, head, body, note));
  const say = (...notes) => (note.textContent = notes.filter(Boolean).join(" "));
  return { title, head, body, say };
}

/** `tilesOf` gives [label, figure, remark] for each. */
function tiles(grid, tilesOf) {
  const row = grid.appendChild(el("div", { class: "tiles" }));
  const tile = ([label, figure, remark = ""]) =>
    el("div", { class: "tile", "data-label": label },
      el("span", {}, label), el("b", {}, figure), el("small", {}, remark));
  painters.push(() => row.replaceChildren(...tilesOf().map(tile)));
}

function segments(holder, name, labels, chosen, choose) {
  for (const [value, label] of labels) {
    const input = el("input", { type: "radio", name });
    input.checked = value === chosen;
    input.addEventListener("change", () => choose(value));
    holder.append(el("label", {}, input, label));
  }
  return holder;
}

function definitions(pairs) {
  return el("dl", {}, ...pairs.flatMap(([term, text]) => [el("dt", {}, term), el("dd", {}, text)]));
}

/**
 * A table that can be searched and sorted. A column has a `title`, a `value` of a row, and may have
 * a `text` of that value and row. The first holds the name, with a bar for `count` and any `remark`.
 */
function table(host, columns, rowsInView, { search = true, remark = () => "" } = {}) {
  const state = { rows: [], by: null, descending: true, all: false };
  const box = el("input", { type: "search", placeholder: "Search", "aria-label": `Search ${host.title}` });
  const more = el("button", { type: "button", class: "more" });
  const body = el("tbody"), frame = el("div", { class: "scroll" });
  const classOf = (column) => (column === columns[0] ? "text" : column.optional ? "optional" : "");
  const textOf = (column, row) => (column.text ?? String)(column.value(row), row);
  const heads = columns.map((column) => {
    const button = el("button", { type: "button" }, column.title);
    button.addEventListener("click", () => {
      state.descending = state.by === column ? !state.descending : column !== columns[0];
      state.by = column;
      draw();
    });
    return el("th", { scope: "col", class: classOf(column) }, button);
  });

  function line(row, most) {
    const cells = columns.map((column) => el("td", { class: classOf(column) }, textOf(column, row)));
    cells[0].style.setProperty("--share", `${(100 * row.count) / most}%`);
    cells[0].classList.toggle("path", !cells[0].textContent.includes(" "));
    if (remark(row)) cells[0].append(el("small", {}, remark(row)));
    return el("tr", {}, ...cells);
  }

  function compare(a, b) {
    const [x, y] = [state.by.value(a) ?? 0, state.by.value(b) ?? 0];
    return (typeof x === "string" ? x.localeCompare(y) : x - y) * (state.descending ? -1 : 1);
  }

  function draw() {
    const words = box.value.trim().toLowerCase();
    const fits = (row) => `${textOf(columns[0], row)} ${remark(row)}`.toLowerCase().includes(words);
    const found = state.rows.filter(fits);
    if (state.by) found.sort(compare);
    const most = Math.max(1, ...state.rows.map((row) => row.count));
    body.replaceChildren(...found.slice(0, state.all ? undefined : FIRST_ROWS).map((row) => line(row, most)));
    if (!found.length) {
      const why = state.rows.length ? "No listed row fits the search." : "Nothing in this view.";
      body.append(el("tr", {}, el("td", { class: "text", colspan: columns.length }, el("small", {}, why))));
    }
    heads.forEach((head, i) =>
      columns[i] === state.by
        ? head.setAttribute("aria-sort", state.descending ? "descending" : "ascending")
        : head.removeAttribute("aria-sort"));
    frame.classList.toggle("long", state.all);
    more.hidden = found.length <= FIRST_ROWS;
    more.textContent = state.all ? `Show the first ${FIRST_ROWS}` : `Show ${number(found.length)} rows`;
  }

  function paint() {
    state.rows = rowsInView();
    box.hidden = !box.value && state.rows.length <= FIRST_ROWS / 2;
    draw();
  }

  box.addEventListener("input", draw);
  more.addEventListener("click", () => { state.all = !state.all; draw(); });
  if (search) host.head.append(box);
  const grid = el("table", { "aria-label": host.title }, el("thead", {}, el("tr", {}, ...heads)), body);
  frame.append(grid);
  host.body.append(frame, more);
  painters.push(paint);
  return paint;
}

const named = (title, value = (row) => row.name) => ({ title, value });
const counted = (title, key = "count", optional = false) =>
  ({ title, value: (row) => row[key], text: number, optional });
const SHARE = { title: "Share", value: (row) => row.share, text: percent };
const BYTES = { title: "Bytes", value: (row) => row.amount, text: size, optional: true };
const HITS = counted("Hits"), VIEWS = counted("Page views", "views", true);

function cutNote(kind) {
  const list = DATA.lists[kind];
  const listed = narrowed() ? list.dated : list.names.length;
  if (listed >= list.distinct) return "";
  const chosen = narrowed() ? ", chosen over all days" : "";
  return `Cut to ${number(listed)} of ${number(list.distinct)}${chosen}. ` +
    `The full table is ${list.table}/, beside this file.`;
}

/** A card for one of the lists, if the logs have anything for it. */
function listCard(grid, kind, title, columns, { width, note, remark } = {}) {
  if (!DATA.lists[kind]) return;
  const host = card(grid, kind, title, width);
  const rowsInView = () => {
    const total = totalOf(kind).count;
    host.say(note, cutNote(kind));
    return listOf(kind).map((row) => ({ ...row, share: row.count / total }));
  };
  table(host, columns, rowsInView, { remark });
}

const detailsOf = (prefix, most) => (row) => {
  const shown = row.details.slice(0, most).map((d) => `${clipped(d.name.replace(/^https?:\/\/(www\.)?/, ""), 56)} (${number(d.count)})`);
  return shown.length ? prefix + shown.join(", ") : "";
};
