// The tab's title, which tells someone in another tab that a turn has ended.

import { visible } from "./dom.js";
import { firstLine } from "./format.js";
import { MARKS } from "./status.js";

export class Title {
  #turnId;
  #wasOpen = new Set();

  watch(turnId) {
    this.#turnId = turnId;
    this.#wasOpen.clear();
    document.title = "P4";
  }

  take({ board, state, turn = state?.turn }) {
    if (turn) show(turn);
    else if (board && !this.#turnId) this.#takeBoard(board);
  }

  /** With no turn on the page, it names the latest that ended while the page was open. */
  #takeBoard({ running, queued, queue_length, ended }) {
    const justEnded = ended.find((turn) => this.#wasOpen.has(turn.turn_id));
    const open = running.length + queue_length;
    const before = this.#wasOpen.size;
    this.#wasOpen = new Set([...running, ...queued].map((turn) => turn.turn_id));
    if (justEnded) show(justEnded);
    else if (this.#wasOpen.size > before) document.title = `${MARKS.running} ${open} open · P4`;
  }
}

function show({ status, request }) {
  document.title = visible(`${MARKS[status]} ${status} · ${firstLine(request).slice(0, 60)} · P4`);
}
