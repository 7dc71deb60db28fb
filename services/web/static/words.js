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
export const percent = (share) => `${Math.round(share * 100)}%`;
export const whole = (number) => Math.round(number).toLocaleString("en");
export const figure = (number) => number?.toLocaleString("en", { maximumSignificantDigits: 3 }) ?? "–";
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const moment = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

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
export const encoded = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));
