import { get } from "../lib/api.js";
import { h, joined } from "../lib/dom.js";
import { follow } from "../lib/live.js";
import { cellPath, path, runPath, withQuery } from "../lib/paths.js";
import { navigate, render } from "../lib/router.js";
import { buildName, capitalized, counted, number, locationOf, settingsOf, shortCommit } from "../lib/words.js";
import { field, form, textInput, textOf } from "../parts/forms.js";
import { kernelChangesSection } from "../parts/kernel-changes.js";
import { listTable, muted, note, pageHeader, section } from "../parts/layout.js";
import { firstOf } from "../parts/paging.js";
import { runLine } from "../parts/runs.js";
import { outcomeOf, pill } from "../parts/status.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {KernelChanges} from "../lib/kernels.js" */
/** @import {Change, Comparison, Run, RunPage, RunSummary} from "../lib/types.js" */
/** @import {View} from "../lib/view.js" */

const GROUPS = { broken: "Newly broken", fixed: "Fixed", other: "Other changes", unchanged: "Unchanged" };

/** @param {Change} build */
const groupOf = ({ change }) => (Object.hasOwn(GROUPS, change) ? change : "other");

/**
 * @param {View} view
 * @param {RunSummary[]} recent
 */
function picker({ query }, recent) {
  const options = recent.map(({ id, project, ref, commit }) =>
    h("option", { value: id }, joined([project, ref, commit && shortCommit(commit)])),
  );
  const submit = (/** @type {FormData} */ data) =>
    navigate(withQuery("/compare", { base: textOf(data, "base"), run: textOf(data, "run") }));
  const box = (/** @type {string} */ name) =>
    textInput(name, { value: query[name], list: "runs", required: true, placeholder: "Its number" });
  return form(
    { action: "Compare", submit, inline: true },
    field("From run", box("base")),
    field("To run", box("run")),
    h("datalist", { id: "runs" }, options),
  );
}

/**
 * @param {Comparison} comparison
 * @param {Change} build
 */
function rowOf({ run, base }, build) {
  /** @type {(run: RunSummary, status: ?string) => Child} */
  const statusIn = ({ id }, status) =>
    status ? h("a", { class: "plain", href: cellPath(id, build.key) }, pill(status)) : muted("not in it");
  const isFlawed = build.change === "broken" && build.after === "pass";
  return [
    [buildName(build), h("small", {}, joined([settingsOf(build), !build.required && "not required"]))],
    h(
      "span",
      { class: "transition" },
      statusIn(base, build.before),
      " → ",
      statusIn(run, isFlawed ? "worse" : build.after),
    ),
    whatIsNew(build),
  ];
}

/**
 * A build can get worse with no new error, as when it loses a GPU.
 * @param {Change} build
 */
function whatIsNew({ after, regressions, new_findings: [finding] }) {
  if (after !== "fail" && regressions.length > 0) return capitalized(regressions.join("; "));
  return finding && [finding.message, h("small", {}, joined([finding.kind, locationOf(finding)]))];
}

/**
 * @param {string} label
 * @param {RunSummary} run
 */
function side(label, run) {
  return h(
    "div",
    { class: "panel padded" },
    h("p", { class: "row" }, muted(label), pill(outcomeOf(run)), h("strong", {}, run.project)),
    h("p", { class: "muted" }, runLine(run)),
  );
}

/**
 * @param {View} view
 * @param {Comparison} comparison
 * @param {KernelChanges} kernels
 * @param {() => void} redraw
 */
function results(view, comparison, kernels, redraw) {
  const sections = Object.entries(GROUPS).map(([group, title]) => {
    const builds = comparison.builds.filter((build) => groupOf(build) === group);
    if (builds.length === 0) return group !== "other" && section(title, muted("None"));
    builds.sort((a, b) => Number(b.after === "fail") - Number(a.after === "fail"));
    const failing = group === "unchanged" ? builds.filter(({ after }) => after === "fail").length : 0;
    const { shown, more } = firstOf(view, builds, { parameter: group, step: 20, redraw });
    const table = listTable(
      ["Build", "Status", "What is new"],
      shown.map((build) => rowOf(comparison, build)),
    );
    return section(
      title,
      muted(counted(builds.length, "build"), failing > 0 && `, ${number(failing)} still failing`),
      table,
      more,
    );
  });
  const unfinished = [comparison.base, comparison.run].find(({ state }) => state !== "done");
  return [
    h("div", { class: "sides" }, side("From", comparison.base), side("To", comparison.run)),
    unfinished && note(`Run ${unfinished.id} is ${unfinished.state}, so some of its builds have no answer.`),
    h("div", { class: "changes" }, sections[0]),
    kernels.total > 0 &&
      kernelChangesSection("Kernels that got worse", comparison.run.id, kernels, { base: comparison.base.id }),
    h("div", { class: "changes" }, sections.slice(1)),
  ];
}

/** @param {?Run} run */
const awaitsBase = (run) => run?.gate_details && !run.gate_details.base_run && !run.gate;

/**
 * The base run of its gate, or else the project's run before it.
 * @param {Run} run
 * @param {RunSummary[]} recent
 */
function usualBase(run, recent) {
  return run.gate_details?.base_run ?? recent.find(({ id }) => Number(id) < Number(run.id))?.id;
}

/** @param {View} view */
export async function comparePage(view) {
  const { run } = view.query;
  /** @type {?Run} */
  const subject = run && !view.query.base ? await get(runPath(run)) : null;
  /** @type {RunPage} */
  const { runs } = await get("/runs", { project: subject?.project, limit: 200 });
  const show = (/** @type {Child} */ outcome) =>
    view.show("Compare", pageHeader({ title: "Compare two runs" }), picker(view, runs), h("div", {}, outcome));
  if (awaitsBase(subject)) {
    show(note(`The base of run ${run} has no run yet.`));
    return follow(view, `${runPath(run)}/events`, async () => awaitsBase(await get(runPath(run))) || render());
  }
  if (subject) view.setQuery({ base: usualBase(subject, runs) });
  const { base } = view.query;
  if (!run || !base) return show(note("Pick two runs to see what broke and what was fixed between them."));

  async function refresh() {
    const comparison = await get(path`/runs/${run}/compare/${base}`);
    const kernels = await get(`${runPath(run)}/kernel-changes`, { base });
    const draw = () => show(results(view, comparison, kernels, draw));
    draw();
  }
  await refresh().then(
    () => [run, base].forEach((id) => follow(view, `${runPath(id)}/events`, refresh)),
    (error) => {
      if (error.status !== 404) throw error;
      show(h("p", { class: "problem", role: "alert" }, error.message));
    },
  );
}
