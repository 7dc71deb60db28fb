// Numbers, times and ids as people read them.

const SIMULATED = "simulated-";

export const isSimulated = (userId) => userId.startsWith(SIMULATED);

export function viewerName(userId) {
  if (!isSimulated(userId)) return userId;
  const name = userId.slice(SIMULATED.length);
  return /^\d/.test(name) ? `Viewer ${name}` : capital(name);
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const titleOf = (video) => video.title || video.video_id;
export const showTitleOf = (video) => video.series_title || titleOf(video);

/** Such as "S1 E2 · The Storm", to stand under a show's title. */
export function episodeOf(video) {
  if (!video.series_id || video.asset_type === "series") return "";
  const numbers = [video.season && `S${video.season}`, video.episode != null && `E${video.episode}`];
  const place = video.season === 0 ? "Special" : numbers.filter(Boolean).join(" ");
  return [place, titleOf(video) !== showTitleOf(video) && titleOf(video)].filter(Boolean).join(" · ");
}

const STATES = {
  hidden: "Hidden",
  expired: "Expired",
  not_yet: "Not yet available",
  upcoming: "Upcoming",
  live: "Live",
  replay: "Replay",
  trailer: "Trailer",
  clip: "Clip",
  series: "Show",
};

/** What sets a video apart from an ordinary one that can be played now, if anything does. */
export const stateOf = (video) => STATES[video.unavailable ?? video.live ?? video.asset_type] ?? "";

export const percent = (share) => `${Math.round(share * 100)}%`;
export const whole = (number) => Math.round(number).toLocaleString("en");
// A tiny number's row of zeros would overflow its column.
const notationOf = (number) => (number && Math.abs(number) < 0.001 ? "scientific" : "standard");
export const figure = (number) =>
  number?.toLocaleString("en", { maximumSignificantDigits: 3, notation: notationOf(number) }) ?? "–";
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const moment = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export const day = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const padded = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${padded(minutes)}:${padded(rest)}` : `${minutes}:${padded(rest)}`;
}

export function languageName(code) {
  try {
    return code && new Intl.DisplayNames("en", { type: "language" }).of(code);
  } catch {
    return code;
  }
}

export const hueOf = (text) => [...text].reduce((hue, letter) => (hue * 31 + letter.codePointAt(0)) % 360, 7);

/** A template tag for paths and links, which percent-encodes each value. */
export function encoded(parts, ...values) {
  // A browser drops `.` and `..` from a path, however they are encoded. The API takes them after a `=`.
  const isDots = (value, at) => parts[0].startsWith("/") && parts[at].endsWith("/") && /^\.\.?$/.test(value);
  const texts = values.map((value, at) => (isDots(value, at) ? `=${value}` : encodeURIComponent(value)));
  return String.raw({ raw: parts }, ...texts);
}
