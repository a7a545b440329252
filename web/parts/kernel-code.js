import { h, stateful } from "../lib/dom.js";
import { runPath } from "../lib/paths.js";
import { capitalized } from "../lib/words.js";
import { diffOf } from "./diff.js";
import { note } from "./layout.js";

/** @import {Assembly, CodeState, KernelCode, Listing} from "../lib/kernels.js" */

/**
 * The source, the PTX and the SASS side by side. Pointing at a line marks those of the same source line.
 * @param {Listing} listing
 */
function panes({ file, source, ptx, sass }) {
  return stateful("listing", (/** @type {{marked?: number}} */ { marked }, setState) => {
    /** @type {(label: string, lines: Assembly) => import("../lib/dom.js").Child} */
    const pane = (label, lines) => {
      const rows = lines.map(({ text, source_line: line }, index) => {
        const onpointerover = () => line !== marked && setState({ marked: line });
        const number = line > 0 && line !== lines[index - 1]?.source_line ? line : "";
        return h(
          "span",
          { class: line > 0 && line === marked && "marked", "data-line": number, onpointerover },
          `${text}\n`,
        );
      });
      return h(
        "div",
        {},
        h("h3", {}, label),
        h("pre", { class: "assembly", tabindex: 0, role: "region", "aria-label": label }, rows),
      );
    };
    const lines = source.lines.map((text, index) => ({ text, source_line: source.first_line + index }));
    return h(
      "div",
      { class: "panes" },
      lines.length > 0 && pane(file, lines),
      pane("PTX", ptx),
      sass.length > 0 && pane("SASS", sass),
    );
  });
}

/** @param {?CodeState} code */
function newsOf(code) {
  const problem = code?.problem ?? code?.listing?.problem;
  const link = code?.run && h("a", { href: runPath(code.run) }, `See run ${code.run}`);
  if (code?.state === "pending") return note("A worker is compiling it. ", link);
  return problem && note(`${capitalized(problem)}. `, link);
}

/** @param {KernelCode} code */
export function kernelCode(code) {
  const { listing, base, diff } = code;
  /** @type {(name: string, patch: string) => import("../lib/dom.js").Child} */
  const changes = (name, patch) => {
    const title = `What changed in the ${name}`;
    return h(
      "div",
      {},
      h("h3", {}, title),
      patch ? diffOf(patch.slice(patch.indexOf("@@ ")), title) : h("p", {}, "Nothing."),
    );
  };
  return [
    newsOf(code) || newsOf(base),
    diff && h("div", { class: "panes" }, changes("PTX", diff.ptx), changes("SASS", diff.sass)),
    listing && listing.ptx.length > 0 && panes(listing),
  ];
}
