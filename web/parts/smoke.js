import { h, joined } from "../lib/dom.js";
import { distinct } from "../lib/lists.js";
import { capitalized, counted } from "../lib/words.js";
import { listTable, muted, note, section } from "./layout.js";
import { countsInWords, lookOf, pill, tally } from "./status.js";

/** @import {Build, GpuOffer, Run, SmokeResult} from "../lib/types.js" */

/** What each suite is called, and what a pass of it shows. */
const SUITES = [
  ["project", "Smoke tests", "The project's own tests"],
  ["load", "Device code", "The card takes the project's code. Nothing is computed"],
  ["built-in", "Built-in kernels", "cufarm's own code: it checks the toolkit and the driver, not the project"],
];

/** @param {SmokeResult} result */
const cardOf = ({ card, driver }) => `${card}, driver ${driver}`;

/** @param {SmokeResult} result */
function resultRow(result) {
  const { name, status, start, cuda_arch, reason, output, counts } = result;
  const how = joined([start && lookOf(start).words, cuda_arch && `__CUDA_ARCH__ ${cuda_arch}`]);
  return [
    [
      name,
      reason && h("small", {}, capitalized(reason)),
      counts === false && h("small", {}, "It was found, and passes in no other build, so it doesn't count"),
      output && h("details", {}, h("summary", {}, "Output"), h("pre", {}, output)),
    ],
    pill(status),
    [cardOf(result), h("small", {}, how)],
  ];
}

/**
 * One build's results, each suite apart.
 * @param {Build} build
 */
export function smokeSections({ status, smoke = "not-run", smoke_reason, smoke_results = [] }) {
  if (status !== "pass") return null;
  return SUITES.map(([suite, title, meaning]) => {
    const rows = smoke_results.filter((result) => result.suite === suite).map(resultRow);
    if (rows.length > 0) return section(title, muted(meaning), listTable(["Name", "Result", "Card"], rows));
    return (
      suite === "project" && section(title, null, note(pill(smoke), smoke_reason && ` ${capitalized(smoke_reason)}.`))
    );
  });
}

/**
 * What each card showed of a run, and why builds didn't run on one.
 * @param {Run} run
 */
export function smokeSummary({ cells, shipped }) {
  const builds = [...cells, ...shipped];
  const results = builds.flatMap((build) => build.smoke_results ?? []);
  const rows = distinct(results.map(cardOf)).map((card) => [
    card,
    ...SUITES.map(([suite, title]) => {
      const own = results.filter((result) => result.suite === suite && cardOf(result) === card);
      return [countsInWords(tally(own.map((result) => result.status))) || muted("None"), h("small", {}, title)];
    }),
  ]);
  const reasons = Object.entries(tally(builds.flatMap((build) => build.smoke_reason ?? [])));
  if (rows.length === 0 && reasons.length === 0) return null;
  return section(
    "On GPUs",
    muted("Only smoke tests speak of the project's results"),
    rows.length > 0 && listTable(["Card", ...SUITES.map(([, title]) => title)], rows),
    reasons.map(([reason, count]) => note(`No smoke result for ${counted(count, "build")}: ${reason}.`)),
  );
}

/** @param {GpuOffer} gpu */
export function gpuLine({ model, sm, memory_mib, driver, cuda, fault }) {
  const about = `sm_${sm} · ${Math.round(memory_mib / 1024)} GiB · driver ${driver}, for CUDA ${cuda}`;
  return [h("div", {}, `${model} `, muted(about)), fault && h("div", {}, pill("out-of-service"), ` ${fault}`)];
}
