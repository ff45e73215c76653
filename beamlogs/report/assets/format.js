// Numbers and times as text. Times are on the report's wall clock already, so they are read as UTC.

const MINUTE_MS = 60_000, DAY_MINUTES = 1440;
const NUMBERS = new Intl.NumberFormat("en-US");
const DATES = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", dateStyle: "medium" });
const REGIONS = new Intl.DisplayNames("en", { type: "region" });

const number = (value) => NUMBERS.format(value);
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (value) => number(Number(value.toPrecision(3)));

function percent(share) {
  if (!Number.isFinite(share)) return "–";
  if (share > 0 && share < 0.001) return "<0.1%";
  return share < 1 && share > 0.999 ? ">99.9%" : `${(share * 100).toFixed(1)}%`;
}

function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1) * 1.0005) / 3), 5);
  return `${rounded(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB", "PB"][power]}`;
}

function duration(seconds) {
  if (!Number.isFinite(seconds)) return "–";
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${number(Math.floor(whole / 3600))}h ${Math.floor((whole % 3600) / 60)}m`;
}

const latency = (ms) => (ms >= 1000 ? `${rounded(ms / 1000)} s` : `${rounded(ms)} ms`);
const isoMinute = (minute) => new Date(minute * MINUTE_MS).toISOString().slice(0, 16);
const isoDay = (day) => isoMinute(day * DAY_MINUTES).slice(0, 10);
const dateOf = (minute) => DATES.format(minute * MINUTE_MS);
const clockOf = (minute) => isoMinute(minute).slice(11);

function timeSpan(start, end) {
  const until = end - start < DAY_MINUTES ? clockOf(end) : `${dateOf(end)}, ${clockOf(end)}`;
  return `${dateOf(start)}, ${clockOf(start)}–${until}`;
}

const countryName = (code) => (/^[a-z]{2}$/i.test(code) ? REGIONS.of(code.toUpperCase()) : code);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
