import { get } from "../lib/api.js";
import { h, joined } from "../lib/dom.js";
import { FIGURES, figureOf, shortName } from "../lib/kernels.js";
import { distinct } from "../lib/lists.js";
import { kernelsPath, projectPath, runPath, withQuery } from "../lib/paths.js";
import { navigate } from "../lib/router.js";
import { buildName, byNumber, counted, number, settingsOf } from "../lib/words.js";
import { field, form, textInput, textOf } from "../parts/forms.js";
import { kernelChangesSection } from "../parts/kernel-changes.js";
import { listTable, muted, note, pageHeader, scroller, section } from "../parts/layout.js";
import { pageLinks } from "../parts/paging.js";
import { revision } from "../parts/runs.js";

/** @import {KernelChanges, KernelPage, KernelRow, MeasuredCell} from "../lib/kernels.js" */
/** @import {View} from "../lib/view.js" */

/**
 * @param {MeasuredCell[]} cells
 * @param {"toolkit" | "sm"} axis
 */
const valuesOn = (cells, axis) => distinct(cells.map((cell) => cell[axis] ?? "")).sort(byNumber);

/**
 * @param {View} view
 * @param {KernelPage} page
 */
function filters(view, { measured }) {
  const choice = (/** @type {"toolkit" | "sm"} */ name) => {
    const options = ["", ...valuesOn(measured, name)].map((value) =>
      h("option", { value, selected: value === (view.query[name] ?? "") }, value || "All"),
    );
    return h("select", { name }, options);
  };
  const submit = (/** @type {FormData} */ data) =>
    navigate(
      view.addressWith({
        q: textOf(data, "q"),
        toolkit: textOf(data, "toolkit"),
        sm: textOf(data, "sm"),
        cursor: null,
      }),
    );
  return form(
    { action: "Filter", submit, inline: true },
    field("Name or file", textInput("q", { value: view.query.q })),
    field("Toolkit", choice("toolkit")),
    field("SM", choice("sm")),
  );
}

/**
 * @param {KernelPage} page
 * @param {KernelRow} kernel
 */
function rowOf({ run, keys }, kernel) {
  const worst = kernel.cells.findIndex(
    (cell) =>
      cell?.spill_stores === kernel.spill_stores && (kernel.spill_stores > 0 || cell.registers === kernel.registers),
  );
  const href = withQuery(kernelsPath(run.id, kernel.id), { file: kernel.file, key: keys[worst] });
  const figures = FIGURES.map(([name]) => {
    const varies = kernel.cells.some((cell) => cell && cell[name] !== kernel[name]);
    const sharing = kernel.cells.filter((cell) => cell?.[name] === kernel[name]).length;
    const text = [figureOf(kernel, name), varies && h("small", {}, `in ${sharing} of ${keys.length}`)];
    return h("td", { class: name === "spill_stores" && kernel[name] > 0 && "spills" }, text);
  });
  const name = [h("a", { href }, h("code", {}, shortName(kernel.name))), h("small", {}, kernel.file)];
  return h("tr", {}, h("th", { scope: "row" }, name), figures);
}

/**
 * @param {View} view
 * @param {KernelPage} page
 */
function table(view, page) {
  const heads = [["name", "Kernel"], ...FIGURES].map(([sort, label]) => {
    const order = ["name", "max_threads", "occupancy"].includes(sort) ? "ascending" : "descending";
    const link = h("a", { href: view.addressWith({ sort, cursor: null }) }, label);
    return h("th", { scope: "col", "aria-sort": sort === (view.query.sort ?? "spill_stores") && order }, link);
  });
  const rows = page.kernels.map((kernel) => rowOf(page, kernel));
  return scroller(
    "Kernels' figures",
    h("table", { class: "figures" }, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows)),
  );
}

/** @param {MeasuredCell[]} cells */
function sizes(cells) {
  const rows = cells.map((cell) => {
    const { kernels, spilling, code_bytes } = cell.kernel_totals;
    return [
      [buildName(cell), h("small", {}, settingsOf(cell))],
      counted(kernels, "kernel"),
      `${number(spilling)} spilling`,
      counted(code_bytes, "byte"),
    ];
  });
  return section("Device code by SM", null, listTable(["Cell", "Kernels", "Spills", "Machine code"], rows));
}

/** @param {View} view */
export async function kernelsPage(view) {
  const { run } = view.params;
  const { q, toolkit, sm, sort, cursor } = view.query;
  /** @type {KernelPage} */
  const page = await get(kernelsPath(run), { q, toolkit, sm, sort, cursor });
  const toolkits = valuesOn(page.measured, "toolkit");
  const newer = toolkit ?? toolkits.at(-1) ?? "";
  const older = toolkits[toolkits.indexOf(newer) - 1];

  const draw = (/** @type {?KernelChanges} */ changes) =>
    view.show(
      `Kernels: ${page.run.project} run ${run}`,
      pageHeader({
        trail: [
          ["Projects", "/"],
          [page.run.project, projectPath(page.run.project)],
          [`Run ${run}`, runPath(run)],
          ["Kernels"],
        ],
        title: "Kernels",
        about: joined([
          revision(page.run),
          `the worst figures of ${counted(page.keys.length, "cell")}, with sizes in bytes`,
        ]),
      }),
      page.measured.length === 0
        ? note("Kernels are measured in the cells that pass, and this run has none that was.")
        : [
            filters(view, page),
            section(
              "Figures",
              muted(counted(page.total, "kernel")),
              page.total > 0 && table(view, page),
              pageLinks(view, page.next_cursor),
            ),
            changes &&
              kernelChangesSection(`Worse on CUDA ${newer} than on ${older}`, run, changes, { base_toolkit: older }),
            sizes(page.measured.filter(({ key }) => page.keys.includes(key))),
          ],
    );
  draw(null);
  if (older) draw(await get(`${runPath(run)}/kernel-changes`, { toolkit: newer, base_toolkit: older }));
}
