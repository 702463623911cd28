// The turn's diff, file by file.

import { get } from "../api.js";
import { nothing } from "../controls.js";
import { fill, fold, h } from "../dom.js";
import { count, prose } from "../format.js";

const SIGNS = { added: "+", removed: "−" };
const OPEN_LINES = 1500; // files past this many lines start folded

export class Changes {
  #wanted;
  #isLoading = false;
  element = h(".changes", nothing("Loading…"));

  show({ turn, entries, task }) {
    const lastChange = entries.findLastIndex((entry) => entry.kind === "change");
    this.#wanted = { turn, version: `${lastChange} ${turn.status}` };
    const mayDiffer = !task.plain && (turn.changed_files.length || turn.status === "running");
    if (mayDiffer) this.#load();
    else fill(this.element, nothing("No file has changed."));
  }

  /** One request at a time, however fast the files change. */
  async #load() {
    const { turn, version } = this.#wanted;
    if (this.#isLoading || version === this.element.dataset.version) return;
    this.#isLoading = true;
    try {
      fill(this.element, drawFiles((await get(`turns/${turn.turn_id}/diff`)).files));
      this.element.dataset.version = version;
    } catch (error) {
      fill(this.element, h(".problem", prose(error.message)));
    }
    this.#isLoading = false;
    if (version !== this.#wanted.version) this.#load();
  }
}

function drawFiles(files) {
  if (!files.length) return nothing("No file has changed.");
  const sum = (name) => files.reduce((total, file) => total + file[name], 0);
  let linesSoFar = 0;
  return [
    h("p.total", count(files.length, "file"), counts(sum("added"), sum("removed"))),
    files.map((file) => drawFile(file, (linesSoFar += file.lines.length) <= OPEN_LINES)),
  ];
}

function counts(added, removed) {
  return h("span.counts", h("span.plus", `+${added}`), h("span.minus", `−${removed}`));
}

function drawFile({ path, remark, added, removed, lines, left_out }, open) {
  const summary = [h("span.code.path", path), remark && h("span.tag", remark), counts(added, removed)];
  const body = () => [
    h("table.diff", h("tbody", lines.map(drawLine))),
    left_out > 0 && prose(`${count(left_out, "more line")}. \`p4 diff\` prints them all.`),
  ];
  return h(".card.file", fold(summary, body, open));
}

function drawLine([kind, old, fresh, pieces]) {
  return h(
    `tr.${kind}`,
    h("td.number", old),
    h("td.number", fresh),
    h("td.sign", SIGNS[kind]),
    h(
      "td",
      pieces.map(([colour, text]) => (colour ? h(`span.is-${colour}`, text) : text)),
    ),
  );
}
