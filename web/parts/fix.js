import { API, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { runPath } from "../lib/paths.js";
import { may } from "../lib/session.js";
import { capitalized, locationOf } from "../lib/words.js";
import { actionButton } from "./action.js";
import { diffOf } from "./diff.js";
import { withCode } from "./finding.js";
import { listTable, muted, note, section } from "./layout.js";

/** @import {Fix, Mend, Run} from "../lib/types.js" */
/** @import {View} from "../lib/view.js" */

/** @param {Mend[]} mends */
function mendList(mends) {
  const item = (/** @type {Mend} */ { files, description, decision }) =>
    h(
      "li",
      {},
      h("code", {}, files.join(", ")),
      ": ",
      withCode(description),
      decision && [". ", h("strong", {}, decision)],
    );
  return h("ul", {}, mends.map(item));
}

/**
 * @param {Run} run
 * @param {string} text
 * @param {boolean} offered
 */
function download(run, text, offered) {
  const href = `${API}${runPath(run.id)}/patch${offered ? "?offered=true" : ""}`;
  return h("a", { class: "button", href, download: `cufarm-${run.id}${offered ? "-offered" : ""}.patch` }, text);
}

/** @param {Fix} fix */
function proofOf({ proof, run }) {
  const rows = proof.map(({ label, before, after }) => [capitalized(label), before, after]);
  return h(
    "details",
    {},
    h("summary", {}, "Each build, without the patch and with it"),
    listTable(["Build", "Without", "With"], rows),
    run && h("p", {}, h("a", { href: runPath(run) }, `Run ${run} built the patched source`)),
  );
}

/**
 * The button that asks for a patch, where that can be done.
 * @param {View} view
 * @param {Run} run
 */
export function fixButton(view, run) {
  const mayAsk =
    may("submit") && run.state === "done" && run.causes.length > 0 && (!run.fix || run.fix.state === "error");
  return mayAsk && actionButton(view, "Find a patch", () => send("POST", `${runPath(run.id)}/fix`));
}

/** @param {Run} run */
export function fixSection(run) {
  const { fix } = run;
  if (!fix) return null;
  if (fix.state === "pending") {
    return note("Looking for a patch. ", fix.run && h("a", { href: runPath(fix.run) }, `See trial ${fix.trials}`));
  }
  const left = fix.left.map((each) => h("li", {}, h("code", {}, locationOf(each) || each.kind), `: ${each.reason}`));
  return section(
    "Patch",
    muted(capitalized(fix.summary)),
    h(
      "div",
      { class: "panel padded patch" },
      fix.patch && [
        mendList(fix.fixed),
        diffOf(fix.patch, "The patch"),
        download(run, "Download the patch", false),
        proofOf(fix),
      ],
      !fix.patch && fix.fixed.length > 0 && h("p", {}, "The patch shows private settings. Sign in to see it."),
      left.length > 0 && [h("h3", {}, "Left"), h("ul", {}, left)],
      fix.offered_patch && [
        h("h3", {}, "Needs your decision, and goes on top of the patch"),
        mendList(fix.offered),
        diffOf(fix.offered_patch, "The offered patch"),
        download(run, "Download the offered patch", true),
      ],
    ),
  );
}
