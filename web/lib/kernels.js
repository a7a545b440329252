// The figures of a kernel, and the parts of proto/openapi.yaml that hold them.

import { number } from "./words.js";

/** @import {BuildKey} from "./axes.js" */
/** @import {RunSummary} from "./types.js" */

/** @typedef {"registers" | "spill_stores" | "spill_loads" | "stack" | "shared" | "code_bytes" | "max_threads" | "occupancy"} FigureName */
/** @typedef {Record<FigureName, number>} Figures */
/** @typedef {Figures & {name: string, file: string}} Kernel */
/** @typedef {BuildKey & {kernel_totals: {kernels: number, spilling: number, code_bytes: number}}} MeasuredCell */
/** @typedef {Kernel & {id: string, cells: (Figures | null)[]}} KernelRow */
/** @typedef {{run: RunSummary, measured: MeasuredCell[], keys: string[], kernels: KernelRow[], total: number, next_cursor: ?string}} KernelPage */
/** @typedef {{run: string, commit: ?string, figures: Figures}} KernelPoint */
/** @typedef {{run: RunSummary, name: string, file: string, measured: MeasuredCell[], cells: (Figures | null)[], key: string, history: KernelPoint[]}} KernelDetail */
/** @typedef {{worse: {id: string, kernel: Kernel, key: string, label: string, concerns: string[]}[], total: number}} KernelChanges */
/** @typedef {{text: string, source_line: number}[]} Assembly */
/** @typedef {{file: string, source: {first_line: number, lines: string[]}, ptx: Assembly, sass: Assembly, problem: ?string}} Listing */
/** @typedef {{state: string, run: ?string, listing: ?Listing, problem: ?string}} CodeState */
/** @typedef {CodeState & {base: ?CodeState, diff: ?{ptx: string, sass: string}}} KernelCode */

/** @type {[name: FigureName, label: string][]} */
export const FIGURES = [
  ["registers", "Registers"],
  ["spill_stores", "Spills"],
  ["stack", "Stack"],
  ["shared", "Shared"],
  ["code_bytes", "Code"],
  ["max_threads", "Largest block"],
  ["occupancy", "Occupancy"],
];

/**
 * @param {Figures} figures
 * @param {FigureName} name
 */
export const figureOf = (figures, name) => number(figures[name]) + (name === "occupancy" ? "%" : "");

/**
 * A template's name can fill a screen.
 * @param {string} name
 */
export const shortName = (name) => (name.length > 160 ? `${name.slice(0, 160)}…` : name);
