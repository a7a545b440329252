import { API, get, send } from "../lib/api.js";
import { h, joined } from "../lib/dom.js";
import { loadCatalogue } from "../lib/gpus.js";
import { follow } from "../lib/live.js";
import { kernelsPath, projectPath, runPath, withQuery } from "../lib/paths.js";
import { may } from "../lib/session.js";
import { capitalized, counted, duration, number } from "../lib/words.js";
import { actionButton } from "../parts/action.js";
import { causesSection } from "../parts/causes.js";
import { fixButton, fixSection } from "../parts/fix.js";
import { baseToRetry, gateSection } from "../parts/gate.js";
import { inferredSection } from "../parts/inferred.js";
import { note, pageHeader } from "../parts/layout.js";
import { matrixSection } from "../parts/matrix.js";
import { menu } from "../parts/menu.js";
import { progressSection } from "../parts/progress.js";
import { revision, timeAgo } from "../parts/runs.js";
import { shippedSections } from "../parts/shipped.js";
import { smokeSummary } from "../parts/smoke.js";
import { sourcesSummary } from "../parts/sources.js";
import { outcomeOf, pill } from "../parts/status.js";

/** @import {Run} from "../lib/types.js" */
/** @import {View} from "../lib/view.js" */

const REPORTS = [
  ["Markdown", "/reports/markdown", "md"],
  ["JUnit XML", "/reports/junit", "xml"],
  ["SARIF", "/reports/sarif", "sarif"],
  ["JSON", "", "json"],
];

/** @param {Run} run */
const isOpen = (run) => run.state === "queued" || run.state === "running";

/** @param {Run} run */
function progressOf(run) {
  const builds = [...run.cells, ...run.shipped];
  const unanswered = builds.filter(({ status }) => status === "pending" || status === "cancelled");
  return { done: builds.length - unanswered.length, total: builds.length };
}

/** @param {Run} run */
function headline(run) {
  if (run.state === "done" && run.gate_details) return capitalized(run.gate_reason ?? "Waiting for the base's run");
  if (run.state === "done" && run.verdict_reason) return capitalized(run.verdict_reason);
  const { done, total } = progressOf(run);
  if (total === 0) return isOpen(run) ? "Waiting for a worker" : "Nothing was built";
  return `${number(done)} of ${counted(total, "build")} done`;
}

/**
 * Both buttons keep their places, so that a double click never triggers the opposite action.
 * @param {View} view
 * @param {Run} run
 */
function cancelAndRetry(view, run) {
  const unanswered =
    run.state === "cancelled" || [...run.cells, ...run.shipped].some(({ status }) => status === "error");
  if (!may("submit") || !(isOpen(run) || unanswered)) return null;
  const post = (/** @type {string} */ action) => () => send("POST", `${runPath(run.id)}/${action}`);
  return [
    actionButton(view, "Cancel", isOpen(run) && post("cancel")),
    actionButton(view, "Retry", !isOpen(run) && post("retry")),
  ];
}

/**
 * @param {View} view
 * @param {Run} run
 */
function actions(view, run) {
  const downloads = REPORTS.map(([text, route, extension]) =>
    h("a", { href: API + runPath(run.id) + route, download: `cufarm-${run.id}.${extension}` }, text),
  );
  return [
    h("a", { class: "button", href: withQuery("/compare", { run: run.id }) }, "Compare"),
    run.cells.some((cell) => cell.kernel_totals) && h("a", { class: "button", href: kernelsPath(run.id) }, "Kernels"),
    menu("Export", downloads),
    fixButton(view, run),
    cancelAndRetry(view, run),
  ];
}

/**
 * @param {View} view
 * @param {Run} run
 */
function header(view, run) {
  const took = run.finished_at && `took ${duration(Date.parse(run.finished_at) - Date.parse(run.created_at))}`;
  return pageHeader({
    trail: [["Projects", "/"], [run.project, projectPath(run.project)], [`Run ${run.id}`]],
    title: [pill(outcomeOf(run)), h("span", { "aria-live": "polite" }, headline(run))],
    about: joined([revision(run), timeAgo(run.created_at), took, !run.trusted && "untrusted"]),
    actions: actions(view, run),
  });
}

/** @param {Run} run */
function notices(run) {
  const { done, total } = progressOf(run);
  return [
    isOpen(run) && total > 0 && h("progress", { value: done, max: total, "aria-label": "Builds done" }),
    run.waiting_for.length > 0 &&
      note(`Waiting for ${run.waiting_for.join(", and for ")}. `, h("a", { href: "/farm" }, "See the farm")),
  ];
}

/** @param {View} view */
export async function runPage(view) {
  const route = runPath(view.params.run);
  /** @type {Run} */
  let run;
  /** @type {?string} */
  let base = null;

  function draw() {
    view.show(
      `${capitalized(outcomeOf(run))}: ${run.project} run ${run.id}`,
      header(view, run),
      notices(run),
      gateSection(view, run, { base, refresh }),
      fixSection(run),
      [causesSection, matrixSection].map((part) => part(view, run, draw)),
      progressSection(run),
      inferredSection(run),
      [sourcesSummary, shippedSections].map((part) => part(view, run, draw)),
      smokeSummary(run),
    );
  }

  async function refresh() {
    [run] = await Promise.all([get(route), loadCatalogue()]);
    base = await baseToRetry(run);
    draw();
  }

  await refresh();
  follow(view, `${route}/events`, refresh);
}
