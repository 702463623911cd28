// A turn's events as the rows of its flow. There is no DOM in here.
//
// A row is `{kind, event, depth}`. A call's row gets its `result`, and the first row that follows from a
// reply gets that `reply`. A row's `revision` rises when it has changed.

export const ENDINGS = new Set(["finish", "give_up"]); // the calls that get no result
const UNSHOWN_NOTES = new Set(["opening", "steer"]); // the prompt; and the user's message, said again
const P4_AT_WORK = new Set(["opened", "judging", "closing"]);

export class Story {
  rows = [];
  replies = [];
  /** What the latest event leaves P4 doing, and since when. */
  doing = { text: "Waiting in the queue" };
  #isPlain;
  #depths = new Map();
  #unclaimedReply;
  #call;
  #subjects = new Map(); // by step: the rows that the observer may yet comment on

  constructor(isPlain) {
    this.#isPlain = isPlain;
  }

  take(event) {
    if (event.type === "observer_note") return this.#comment(event);
    if (event.type !== "user_message")
      this.doing = { text: doingAfter(event, this.doing.text), since: event.time };
    switch (event.type) {
      case "user_message":
        return this.#add(this.rows.length ? "steer" : "request", event);
      case "assistant_message":
        return this.#takeReply(event);
      case "tool_call":
        return (this.#call = this.#add("call", event));
      case "tool_result":
        return this.#call && Object.assign(this.#call, { result: event, revision: 1 });
      case "system_note":
        return this.#takeNote(event);
      case "activity_update":
        return event.runs && this.#add("checks", event);
      case "frame_opened":
        this.#add("frame_opened", { ...event, frame_id: event.frame.parent_id });
        return this.#depths.set(event.frame.frame_id, event.frame.depth);
      case "finish":
        if (this.#call && !this.#call.result) this.#call.revision = 1; // it will get none now
        return this.#add("outcome", event);
      case "planning_note":
      case "child_return":
        return this.#add(event.type, event);
    }
  }

  hasReply(role, number) {
    return (this.replies.findLast((reply) => reply.role === role)?.number ?? 0) >= number;
  }

  #takeReply(reply) {
    this.replies.push(reply);
    if (reply.thinking) this.#add("thinking", reply);
    this.#unclaimedReply = reply;
    if (reply.stream.ending === "error" || reply.stream.ending === "overflow") this.#add("no_reply", reply);
    else if (this.#isPlain && reply.stream.ending === "done" && (reply.answer ?? reply.content).trim())
      this.#add("answer", reply);
  }

  #takeNote(note) {
    if (note.code === "llm_output_recovered" && this.#unclaimedReply) this.#unclaimedReply.recovery = note;
    else if (note.code === "llm_output_issue") this.#add("issue", note);
    else if (note.code === "verdict" || note.code === "policy") this.#add(note.code, note);
    else if (note.code === "finish_blocked" || note.code === "refused") this.#add("refusal", note);
    else if (!UNSHOWN_NOTES.has(note.code)) this.#add("note", note);
  }

  #add(kind, event) {
    const row = this.#row(kind, event);
    row.reply = kind === "issue" ? this.replies.at(-1) : this.#unclaimedReply;
    this.#unclaimedReply = undefined;
    if (isCommentedOn(row)) this.#subjects.set(event.step, [...(this.#subjects.get(event.step) ?? []), row]);
    this.rows.push(row);
    return row;
  }

  /** Comments may come long after their step, but those on one step come in its order. */
  #comment(event) {
    const subject =
      this.#subjects.get(event.step)?.shift() ?? this.rows.findLast((row) => row.event.step === event.step);
    const index = subject ? this.rows.lastIndexOf(subject) + 1 : this.rows.length;
    this.rows.splice(index, 0, this.#row("comment", event));
  }

  #row(kind, event) {
    return { kind, event, depth: this.#depths.get(event.frame_id) ?? 0, revision: 0 };
  }
}

function isCommentedOn({ kind, event, reply }) {
  if (kind === "issue") return Boolean(reply?.content.trim() || reply?.thinking || reply?.tool_calls);
  return kind === "call"
    ? !ENDINGS.has(event.tool_name)
    : kind === "answer" || event.code === "finish_blocked";
}

function doingAfter(event, before) {
  if (event.type === "operation") return event.status === "running" ? "Preparing the workspace" : before;
  if (event.type === "tool_call") return ""; // its own row shows that it runs
  if (event.type === "activity_update" && P4_AT_WORK.has(event.activity) && event.text)
    return event.text;
  return event.code === "notice" ? before : "Waiting for the model";
}
