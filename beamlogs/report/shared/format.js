// Numbers and times as text. A time is in seconds since 1970, and is shown on the clock of `setZone`.

const MINUTE = 60,
  HOUR = 3600,
  DAY = 86_400;
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 6 });

const orDash = (format) => (value) => (Number.isFinite(value) ? format(value) : "–");
const number = orDash((value) => NUMBERS.format(value));
const rounded = orDash((value) => number(Number(value.toPrecision(3))));
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const latency = orDash((ms) => (ms >= 1000 ? `${rounded(ms / 1000)} s` : `${rounded(ms)} ms`));
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

const percent = orDash((share) => {
  if (share > 0 && share < 0.001) return "<0.1%";
  return share < 1 && share > 0.999 ? ">99.9%" : `${(share * 100).toFixed(1)}%`;
});

const size = orDash((bytes) => {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1) * 1.0005) / 3), 5);
  return `${rounded(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB", "PB"][power]}`;
});

const duration = orDash((seconds) => {
  const whole = Math.round(seconds);
  if (whole < MINUTE) return `${whole}s`;
  if (whole < HOUR) return `${Math.floor(whole / MINUTE)}m ${whole % MINUTE}s`;
  return `${number(Math.floor(whole / HOUR))}h ${Math.floor((whole % HOUR) / MINUTE)}m`;
});

const clock = {};

function setZone(zone) {
  clock.offsets = new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  clock.known = new Map();
  clock.zone = zone;
}
setZone("UTC");

function askOffset(time) {
  if (!clock.known.has(time)) {
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT(?:([+-])(\d+):(\d+)(?::(\d+))?)?/.exec(
      clock.offsets.format(time * 1000),
    );
    clock.known.set(time, (sign === "-" ? -1 : 1) * (hours * HOUR + minutes * MINUTE + Number(seconds)));
  }
  return clock.known.get(time);
}

/** Seconds ahead of UTC. Asking is slow, so it is done by the day, unless the clocks change on it. */
function offsetAt(time) {
  const day = Math.floor(time / DAY) * DAY;
  return askOffset(day) === askOffset(day + DAY) ? askOffset(day) : askOffset(time);
}

/** A date whose UTC fields are what the clock shows. */
const wallOf = (time) => new Date((time + offsetAt(time)) * 1000);

/** The first time at which the clock shows `wall`, in seconds since 1970 on that clock, or is past it. */
function timeAt(wall) {
  const times = [wall - offsetAt(wall - DAY), wall - offsetAt(wall + DAY)];
  return Math.min(...times.filter((time) => time + offsetAt(time) >= wall));
}

const weekdayOf = (time) => (wallOf(time).getUTCDay() + 6) % 7;
const dayOf = (time) => `${wallOf(time).getUTCDate()} ${MONTHS[wallOf(time).getUTCMonth()]}`;
const dateOf = (time) => `${dayOf(time)} ${wallOf(time).getUTCFullYear()}`;
const clockOf = (time, seconds = false) =>
  wallOf(time)
    .toISOString()
    .slice(-13, seconds ? -5 : -8);
const isMidnight = (time) => dayOf(time - 1) !== dayOf(time);

/** The offset, for a time that the clock shows twice as it is put back. */
function whichTime(time) {
  const back = offsetAt(time - DAY) - offsetAt(time + DAY);
  if (back <= 0 || offsetAt(time - back) === offsetAt(time + back)) return "";
  return ` (${/GMT.*/.exec(clock.offsets.format(time * 1000))[0].replace("GMT", "UTC")})`;
}

const moment = orDash((time) => `${dateOf(time)}, ${clockOf(time, true)}${whichTime(time)}`);

/** From `start` up to `end`, such as "5 Mar 2024, 12:00–13:00". Whole days are given as dates. */
function timeSpan(start, end) {
  if (isMidnight(start) && isMidnight(end)) return [...new Set([dateOf(start), dateOf(end - 1)])].join(" – ");
  const seconds = Boolean(start % MINUTE || end % MINUTE);
  const from = `${dateOf(start)}, ${clockOf(start, seconds)}`;
  if (dateOf(start) !== dateOf(end - 1)) return `${from} – ${dateOf(end)}, ${clockOf(end, seconds)}`;
  // An end is read on the clock that ran up to it.
  const until = new Date((end + offsetAt(end - 1)) * 1000).toISOString().slice(-13, seconds ? -5 : -8);
  return `${from}–${until}${whichTime(start)}`;
}
