// Talking to the dashboard. This file's own address holds the token, and so do those made from it.

const BASE = new URL("../../api/", import.meta.url);
const GLANCE_MILLISECONDS = 3000;

function address(path, query = {}) {
  const url = new URL(path, BASE);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return url;
}

async function call(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The dashboard does not answer. Start it with `p4 dashboard`.");
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("content-type") === "application/json";
  throw new Error(isJson ? (await response.json()).error : await response.text());
}

export function get(path, query) {
  return call(address(path, query));
}

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return call(address(path), { method: "POST", headers, body: JSON.stringify(body) });
}

/**
 * Passes on each update about the board and, if one is named, a turn. Returns the function that stops it.
 *
 * A browser allows a host six connections, so a page out of sight gives up its stream and only glances.
 */
export function follow(turnId, onUpdate) {
  const stopped = new AbortController();
  let after = 0;
  let source, timer;

  function listen() {
    source = new EventSource(address("feed", { turn_id: turnId, after }));
    source.onopen = () => onUpdate({ connection: "open" });
    source.onerror = () => onUpdate({ connection: source.readyState === source.CLOSED ? "refused" : "lost" });
    source.onmessage = (message) => {
      after = message.lastEventId || after;
      onUpdate(JSON.parse(message.data));
    };
  }

  async function glance() {
    const update = await get("glance", { turn_id: turnId }).catch(() => null);
    if (update && document.hidden && !stopped.signal.aborted) onUpdate(update);
  }

  function rest() {
    source?.close();
    clearInterval(timer);
  }

  function adapt() {
    rest();
    if (document.hidden) timer = setInterval(glance, GLANCE_MILLISECONDS);
    else listen();
  }

  document.addEventListener("visibilitychange", adapt, { signal: stopped.signal });
  adapt();
  return () => {
    stopped.abort();
    rest();
  };
}
