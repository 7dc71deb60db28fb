/**
 * Reports what happens in a <video> element to nextreel. It needs no other file.
 *
 *   const tracker = trackPlayback(video, {
 *     url: "https://nextreel.example.com",  // leave it out on the API's own origin
 *     token: () => currentToken,            // from POST /v1/tokens: text, or a function that gives it
 *     userId: "u1",
 *     videoId: "v1",
 *     fields: { recommendation_id: "..." }, // sent with each record: an object, or a function that gives one
 *     everyS: 10,                           // between heartbeats
 *     onSent: (records) => {},              // called once the server has them
 *   });
 *   tracker.like();
 *   tracker.dislike();
 *   tracker.unrate();                       // takes back either
 *   tracker.stop();                         // before the element shows another video
 */
export function trackPlayback(video, { url = "", token, userId, videoId, fields, everyS = 10, onSent }) {
  const MOST_WAITING = 1000;
  const MOST_AT_ONCE = 40; // a request that outlives its page may hold 64 KiB
  const current = (value) => (typeof value === "function" ? value() : value);
  const listening = new AbortController();
  const on = (target, name, handle) => target.addEventListener(name, handle, { signal: listening.signal });
  let waiting = [];
  let session = null;
  // Where playback last stood. By the time an event is handled, the element may have moved on.
  let playhead = video.currentTime;
  let reportedAt = 0;
  let retry;

  function record(type, position) {
    // No two records share a time, so the server knows their order and a retry changes nothing.
    reportedAt = Math.max(Date.now(), reportedAt + 1);
    waiting.push({
      ...current(fields),
      user_id: userId,
      video_id: videoId,
      type,
      position_s: position,
      duration_s: Number.isFinite(video.duration) ? video.duration : undefined,
      session_id: session,
      timestamp: new Date(reportedAt).toISOString(),
    });
  }

  async function send() {
    const records = waiting.splice(0, MOST_AT_ONCE);
    if (!records.length) return;
    const bearer = current(token);
    const answer = await fetch(`${url}/v1/events`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(bearer && { Authorization: `Bearer ${bearer}` }) },
      body: JSON.stringify(records),
      keepalive: true,
    }).catch(() => null);
    if (!answer || answer.status >= 500 || [401, 408, 429].includes(answer.status)) {
      waiting = [...records, ...waiting].slice(-MOST_WAITING);
      const waitS = Math.max(Number(answer?.headers.get("Retry-After")) || 0, 3);
      retry ??= setTimeout(() => ((retry = undefined), send()), waitS * 1000);
      return;
    }
    if (answer.ok) onSent?.(records);
    else console.warn("nextreel refused a report:", await answer.text());
    send();
  }

  function report(type, position) {
    record(type, position);
    send();
  }

  function begin() {
    if (session) return;
    if (video.seeking) playhead = video.currentTime; // Firefox says "playing" before it says "seeking"
    session = crypto.getRandomValues(new Uint32Array(2)).join("-");
    report("start", playhead);
  }

  function leave() {
    if (session && !video.paused) report("pause", video.seeking ? playhead : video.currentTime);
  }

  on(video, "playing", begin);
  on(video, "timeupdate", () => {
    if (!session || video.seeking || video.paused) return;
    playhead = video.currentTime;
    if (Date.now() - reportedAt >= everyS * 1000) report("progress", playhead);
  });
  on(video, "seeking", () => {
    if (session) record("progress", playhead); // the stretch since the last heartbeat was watched too
    playhead = video.currentTime;
    if (session) report("seek", playhead);
  });
  on(video, "pause", () => {
    if (!session || video.ended || video.seeking) return;
    playhead = video.currentTime;
    report("pause", playhead);
  });
  on(video, "ended", () => {
    if (session) report("end", video.currentTime);
    session = null;
  });
  on(video, "emptied", () => ([session, playhead] = [null, 0])); // a new source
  on(window, "pagehide", leave);
  if (!video.paused && video.readyState >= video.HAVE_FUTURE_DATA) begin();

  return {
    like: () => report("like"),
    dislike: () => report("dislike"),
    unrate: () => report("unrate"),
    stop() {
      leave();
      listening.abort();
    },
  };
}
