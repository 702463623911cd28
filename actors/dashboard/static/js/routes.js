// What the page shows is all in its address, so a reload or the back button returns to the same place.

export const START = "#/";
export const RUNTIME = "#/runtime";

export const turnLink = (turnId, ...rest) => ["#/turn", turnId, ...rest].join("/");
export const promptLink = (turnId, reply) => turnLink(turnId, "prompt", reply.role, reply.number);

export function currentRoute() {
  const [, view, turnId, tab, ...details] = location.hash.split("/");
  if (view === "turn" && /^[\w-]+$/.test(turnId ?? "")) return { view, turnId, tab, details };
  return { view: view === "runtime" ? view : "start" };
}
