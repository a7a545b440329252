import { h } from "../lib/dom.js";

/**
 * @param {string} patch
 * @param {string} label
 */
export function diffOf(patch, label) {
  const classOf = (/** @type {string} */ line) =>
    /^(\+\+\+|---|@@) /.test(line) ? "muted" : { "+": "added", "-": "removed" }[line[0]];
  const lines = patch.trimEnd().split(/\r?\n/);
  return h(
    "pre",
    { class: "diff", tabindex: 0, role: "region", "aria-label": label },
    lines.map((line) => h("span", { class: classOf(line) }, `${line}\n`)),
  );
}
