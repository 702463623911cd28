// What a model sent and how its stream went, as the flow and the panels both show it.

import { facts, h } from "../dom.js";
import { count, duration, number } from "../format.js";

/** Text as it was, in a box that scrolls. */
export function block(label, text, kind = "") {
  if (!text) return null;
  return h("figure", label && h("figcaption", label), h("pre", { class: kind }, text.replace(/\n$/, "")));
}

export function rawReply(reply) {
  return [
    block("Raw reply", reply.content || (!reply.tool_calls?.length && "(empty)")),
    reply.tool_calls?.length > 0 &&
      block("Tool calls, as the server parsed them", JSON.stringify(reply.tool_calls, null, 2)),
    streamDetails(reply.stream),
  ];
}

function streamDetails(stream) {
  const cached = stream.cached_tokens == null ? "" : `, ${number(stream.cached_tokens)} cached`;
  return facts({
    "Stream ended": [stream.ending, stream.done_reason].filter(Boolean).join(", "),
    Error: stream.error,
    Attempts: stream.attempts > 1 && stream.attempts,
    "Lock wait": stream.lock_seconds > 0.05 && duration(stream.lock_seconds),
    Prompt: `${count(stream.prompt_tokens, "token")} in ${duration(stream.prompt_seconds)}${cached}`,
    Output: `${count(stream.output_tokens, "token")} in ${duration(stream.generation_seconds)}`,
  });
}
