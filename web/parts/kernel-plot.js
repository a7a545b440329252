import { h, svg } from "../lib/dom.js";
import { FIGURES, figureOf } from "../lib/kernels.js";
import { shortCommit } from "../lib/words.js";

/** @import {FigureName, KernelPoint} from "../lib/kernels.js" */

const [WIDTH, HEIGHT, MARGIN] = [240, 64, 6];

/**
 * @param {KernelPoint[]} points
 * @param {FigureName} name
 * @param {string} label
 */
function plotOf(points, name, label) {
  const most = Math.max(1, ...points.map(({ figures }) => figures[name]));
  const places = points.map(({ figures }, index) => [
    points.length > 1 ? MARGIN + ((WIDTH - 2 * MARGIN) * index) / (points.length - 1) : WIDTH / 2,
    HEIGHT - MARGIN - ((HEIGHT - 2 * MARGIN) * figures[name]) / most,
  ]);
  const values = points.map(({ figures }) => figureOf(figures, name));
  const dots = points.map(({ run, commit }, index) => {
    const title = svg("title", {}, `Run ${run}${commit ? ` at ${shortCommit(commit)}` : ""}: ${values[index]}`);
    return svg("circle", { cx: places[index][0], cy: places[index][1], r: 3.5 }, title);
  });
  const changes = values.filter((value, index) => value !== values[index - 1]);
  return h(
    "figure",
    { class: "panel padded" },
    h("figcaption", {}, h("strong", {}, label), " ", changes.slice(-3).join(" → ")),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${label}, oldest first: ${values.join(", ")}` },
      svg("line", { x1: 0, x2: WIDTH, y1: HEIGHT - MARGIN, y2: HEIGHT - MARGIN }),
      svg("polyline", { points: places.join(" ") }),
      dots,
    ),
  );
}

/**
 * A small plot from zero up for each figure that says most.
 * @param {KernelPoint[]} points Oldest first.
 */
export function kernelPlots(points) {
  const plotted = FIGURES.filter(([name]) => ["registers", "spill_stores", "code_bytes", "occupancy"].includes(name));
  return h(
    "div",
    { class: "plots" },
    plotted.map(([name, label]) => plotOf(points, name, label)),
  );
}
