import { h } from "../lib/dom.js";
import { shortName } from "../lib/kernels.js";
import { kernelsPath, withQuery } from "../lib/paths.js";
import { capitalized, counted, number } from "../lib/words.js";
import { listTable, muted, section } from "./layout.js";

/** @import {KernelChanges} from "../lib/kernels.js" */
/** @import {Query} from "../lib/paths.js" */

/**
 * @param {string} title
 * @param {string} run
 * @param {KernelChanges} changes
 * @param {Query} [against] What a kernel's page is to compare its code with.
 */
export function kernelChangesSection(title, run, { worse, total }, against = {}) {
  if (total === 0) return section(title, muted("None"));
  const rows = worse.map(({ id, kernel, key, label, concerns }) => [
    [
      h(
        "a",
        { href: withQuery(kernelsPath(run, id), { file: kernel.file, key, ...against }) },
        h("code", {}, shortName(kernel.name)),
      ),
      h("small", {}, kernel.file),
    ],
    label,
    capitalized(concerns.join(", ")),
  ]);
  const count = total > worse.length ? `The gravest ${worse.length} of ${number(total)}` : counted(total, "change");
  return section(title, muted(count), listTable(["Kernel", "Cell", "What got worse"], rows));
}
