import { get, send } from "../lib/api.js";
import { h, joined } from "../lib/dom.js";
import { FIGURES, figureOf, shortName } from "../lib/kernels.js";
import { poll } from "../lib/live.js";
import { kernelsPath, projectPath, runPath, withQuery } from "../lib/paths.js";
import { navigate } from "../lib/router.js";
import { may } from "../lib/session.js";
import { buildName, counted, settingsOf, shortCommit } from "../lib/words.js";
import { actionButton } from "../parts/action.js";
import { field } from "../parts/forms.js";
import { kernelCode } from "../parts/kernel-code.js";
import { kernelPlots } from "../parts/kernel-plot.js";
import { muted, note, pageHeader, scroller, section } from "../parts/layout.js";

/** @import {KernelCode, KernelDetail, MeasuredCell} from "../lib/kernels.js" */
/** @import {View} from "../lib/view.js" */

/** @param {MeasuredCell} cell */
const nameOf = (cell) => `${buildName(cell)} · ${settingsOf(cell)}`;

/**
 * A row for each cell. A figure is strong where it differs from the chosen cell's.
 * @param {View} view
 * @param {KernelDetail} kernel
 */
function acrossCells(view, { measured, cells, key }) {
  const chosen = cells[measured.findIndex((cell) => cell.key === key)];
  const rows = measured.map((cell, index) => {
    const figures = cells[index];
    const href = view.addressWith({ key: cell.key, base: null, base_key: null, base_toolkit: null });
    const name = h("a", { href: figures && href, "aria-current": cell.key === key && "true" }, buildName(cell));
    const values = FIGURES.map(([figure]) => {
      const text = figures ? figureOf(figures, figure) : "–";
      const spills = figure === "spill_stores" && (figures?.[figure] ?? 0) > 0;
      return h(
        "td",
        { class: spills && "spills" },
        figures?.[figure] === chosen?.[figure] ? text : h("strong", {}, text),
      );
    });
    return h("tr", {}, h("th", { scope: "row" }, name, h("small", {}, settingsOf(cell))), values);
  });
  const heads = ["Cell", ...FIGURES.map(([, label]) => label)].map((label) => h("th", { scope: "col" }, label));
  return scroller(
    "Figures by cell",
    h("table", { class: "figures" }, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows)),
  );
}

/**
 * The other cells that have the kernel, and the runs before this one.
 * @param {View} view
 * @param {KernelDetail} kernel
 */
function basePicker(view, { run, measured, cells, key, history }) {
  const earlier = new Map([...history].reverse().map((point) => [point.run, point.commit]));
  if (view.query.base && !earlier.has(view.query.base)) earlier.set(view.query.base, null);
  earlier.delete(run.id);
  /** @type {(query: Record<string, ?string>, text: string) => import("../lib/dom.js").Child} */
  const option = (query, text) => {
    const value = view.addressWith({ base: null, base_key: null, ...query });
    const selected = (query.base ?? undefined) === view.query.base && query.base_key === view.query.base_key;
    return h("option", { value, selected }, text);
  };
  const options = [
    option({}, "Nothing"),
    measured.map((cell, index) => cells[index] && cell.key !== key && option({ base_key: cell.key }, nameOf(cell))),
    [...earlier].map(([id, commit]) => option({ base: id }, `Run ${id}${commit ? ` at ${shortCommit(commit)}` : ""}`)),
  ];
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => navigate(target.value);
  return field("Compare with", h("select", { onchange }, options));
}

/** @param {View} view */
export async function kernelPage(view) {
  const route = kernelsPath(view.params.run, view.params.kernel);
  const { file } = view.query;
  /** @type {KernelDetail} */
  const kernel = await get(route, { file, key: view.query.key });
  const { run, key, measured } = kernel;
  const cell = measured.find((each) => each.key === key);
  const older = measured.find(
    (each) =>
      each.toolkit === view.query.base_toolkit &&
      each.sm === cell?.sm &&
      each.variant === cell?.variant &&
      each.rdc === cell?.rdc,
  );
  if (older) view.setQuery({ base_key: older.key, base_toolkit: null });
  const codeRoute = withQuery(`${route}/code`, { file, key, base: view.query.base, base_key: view.query.base_key });
  /** @type {?KernelCode} */
  let code = null;
  let problem = "";
  const states = () => [code?.state, code?.base?.state];

  function draw() {
    const isWanted = states().some((state) => state === "absent" || state === "error");
    const ask = async () => {
      code = await send("POST", codeRoute);
      draw();
    };
    const button = may("submit")
      ? actionButton(view, "Compile its code", ask)
      : muted("Sign in to have its code compiled.");
    view.show(
      `${shortName(kernel.name)}: ${run.project} run ${run.id}`,
      pageHeader({
        trail: [
          ["Projects", "/"],
          [run.project, projectPath(run.project)],
          [`Run ${run.id}`, runPath(run.id)],
          ["Kernels", kernelsPath(run.id)],
        ],
        title: h("code", { class: "kernel-name" }, shortName(kernel.name)),
        about: joined([kernel.file, cell && nameOf(cell)]),
      }),
      shortName(kernel.name) !== kernel.name &&
        h("details", {}, h("summary", {}, "The whole name"), h("code", {}, kernel.name)),
      section("Across SMs and toolkits", muted("Sizes are in bytes"), acrossCells(view, kernel)),
      section(
        "Over commits",
        muted(`${counted(kernel.history.length, "run")} of this branch`),
        kernelPlots(kernel.history),
      ),
      section(
        "Code",
        null,
        h("div", { class: "row code-controls" }, basePicker(view, kernel), isWanted && button),
        problem && note(problem),
        code && kernelCode(code),
      ),
    );
  }

  await poll(view, async () => {
    if (problem || (code && !states().includes("pending"))) return;
    code = await get(codeRoute).catch((error) => {
      if (error.status !== 404 && error.status !== 409) throw error;
      problem = `There is nothing to compare with: ${error.message}.`;
      return null;
    });
    draw();
  });
}
