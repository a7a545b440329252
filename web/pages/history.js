import { get } from "../lib/api.js";
import { h, joined } from "../lib/dom.js";
import { poll } from "../lib/live.js";
import { distinct } from "../lib/lists.js";
import { projectPath, withQuery } from "../lib/paths.js";
import { bisectSection } from "../parts/bisect.js";
import { historyPlot } from "../parts/history-plot.js";
import { listTable, note, section } from "../parts/layout.js";
import { firstOf, pageLinks } from "../parts/paging.js";
import { projectHeader } from "../parts/project-header.js";
import { revision, runLink, timeAgo } from "../parts/runs.js";
import { countsInWords, legend, outcomeOf, pill } from "../parts/status.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Query} from "../lib/paths.js" */
/** @import {BuildHistory, Project, ProjectHistory} from "../lib/types.js" */
/** @import {View} from "../lib/view.js" */

const PAGE_RUNS = 16;

/**
 * @param {View} view
 * @param {Project} project
 */
function branchFilter({ query }, project) {
  /** @type {(text: string, filter: Query) => Child} */
  const link = (text, filter) => {
    const chosen = filter.ref === query.ref && filter.default_branch === query.default_branch;
    return h(
      "a",
      { class: "chip", href: withQuery(projectPath(project.name), filter), "aria-current": chosen && "true" },
      text,
    );
  };
  const refs = distinct([query.ref, ...project.runs.map((run) => run.ref)].flatMap((ref) => ref || []));
  return h(
    "nav",
    { class: "row facets", "aria-label": "Branches" },
    link("All runs", {}),
    link("Default branch", { default_branch: "true" }),
    refs.map((ref) => link(ref, { ref })),
  );
}

/**
 * A build that compiles, but fails a smoke test or breaks a promise, doesn't look like a pass.
 * @param {BuildHistory} build
 */
function withFlaws(build) {
  const statuses = build.statuses.map((status, run) => (status === "pass" && !build.works[run] ? "flawed" : status));
  return { ...build, statuses };
}

/**
 * @param {View} view
 * @param {ProjectHistory} history
 * @param {() => void} redraw
 */
function sections(view, { runs, builds, next_cursor }, redraw) {
  if (runs.length === 0) return note("There is no such run yet.");
  builds.sort((a, b) => Number(!a.first_failure) - Number(!b.first_failure));
  const { shown, more } = firstOf(view, builds.map(withFlaws), { parameter: "rows", step: 30, redraw });
  const statuses = shown.flatMap((build) => build.statuses.flatMap((status) => status ?? []));
  const rows = runs.map((run) => [
    runLink(run.id),
    pill(outcomeOf(run)),
    countsInWords(run.counts),
    h("span", { class: "muted" }, joined([revision(run), timeAgo(run.created_at)])),
  ]);
  return [
    builds.length > 0 && section("Builds over time", legend(statuses), historyPlot(runs, shown), more),
    bisectSection(view.params.project, builds),
    section("Runs", null, listTable(["Run", "Result", "Builds", "Submitted"], rows), pageLinks(view, next_cursor)),
  ];
}

/** @param {View} view */
export function historyPage(view) {
  const route = projectPath(view.params.project);
  const { ref, default_branch, cursor } = view.query;
  return poll(view, async () => {
    /** @type {[Project, ProjectHistory]} */
    const [project, history] = await Promise.all([
      get(route),
      get(`${route}/history`, { ref, default_branch, cursor, limit: PAGE_RUNS }),
    ]);
    const draw = () =>
      view.show(project.name, projectHeader(project, ""), branchFilter(view, project), sections(view, history, draw));
    draw();
  });
}
