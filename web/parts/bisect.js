import { LISTED_AXES, valueOn } from "../lib/axes.js";
import { h } from "../lib/dom.js";
import { buildName, shellLine } from "../lib/words.js";
import { muted, section, snippet } from "./layout.js";

/** @import {BuildHistory} from "../lib/types.js" */

/**
 * The options of `cufarm` that pick this build.
 * @param {BuildHistory} build
 */
function optionsFor(build) {
  return LISTED_AXES.flatMap((axis) => {
    const value = valueOn(build, axis);
    return value ? [`--${axis.name.replaceAll("_", "-")}`, axis.spell?.(value) ?? value] : [];
  });
}

/**
 * A command for each stretch of unbuilt commits in which a build broke.
 * @param {string} project
 * @param {BuildHistory[]} builds
 */
export function bisectSection(project, builds) {
  /** @type {Map<string, BuildHistory>} */
  const byRange = new Map();
  for (const build of builds) {
    const range = `${build.first_failure?.bisect_from} ${build.first_failure?.commit}`;
    if (build.first_failure?.bisect_from && !byRange.has(range)) byRange.set(range, build);
  }
  const offers = [...byRange.values()].map((build) => {
    const range = ["--good", build.first_failure?.bisect_from ?? "", "--bad", build.first_failure?.commit ?? ""];
    const farm = ["--server", location.origin, "--project", project];
    const words = [
      "cufarm",
      "bisect",
      ".",
      ...range,
      ...optionsFor(build),
      ...(build.sm ? ["--no-shipped"] : []),
      ...farm,
    ];
    return [h("p", {}, `${buildName(build)} broke in commits that weren't all built:`), snippet(shellLine(words))];
  });
  const body = h("div", { class: "stack" }, offers);
  return offers.length > 0 && section("Find the commit", muted("Run this in a clone of the repository"), body);
}
