// The axes of the matrix. The pages take their filters, labels, tick boxes and commands from the table below.

/** @import {Offer} from "./types.js" */

/**
 * Where a build lies in the matrix. A shipped build has no SM and no RDC mode.
 * @typedef {{
 *   platform: string, toolkit: string, host_compiler: string, cuda_compiler: string, variant: string, rdc?: ?string,
 * }} Configuration
 * @typedef {Configuration & {key: string, sm?: ?string}} BuildKey
 */

/**
 * @typedef {object} Axis
 * @property {string} name Its field in a build, and its query parameter. With dashes, its option on the command line.
 * @property {string} [filter] The label of its filter above the matrix.
 * @property {(value: string) => string | false} [describe] How it reads below a build's name. False leaves it out.
 * @property {boolean} [cellsOnly] A shipped build has no value on it.
 * @property {AxisRequest} [request] Absent for an axis that a submission can't choose.
 */

/**
 * @typedef {object} AxisRequest
 * @property {string} list Its field in a submission's `matrix`.
 * @property {string} legend
 * @property {string} fallback What is built when nothing is ticked.
 * @property {(offers: Offer[]) => string[]} values
 * @property {(value: string) => string} [label] Of a value's tick box.
 * @property {(value: string) => string} [spell] How a request names a build's value, if that differs.
 * @property {boolean} [last] Its tick boxes come after those of the other axes.
 */

/**
 * "gcc-12", as a matrix names "gcc 12.2.0".
 * @param {string} compiler
 */
const compilerKey = (compiler) => compiler.replace(/ (\d+).*/, "-$1");

/**
 * The CUDA compilers beside nvcc that can use a toolkit.
 * @param {Offer} offer
 */
export const usableCompilers = ({ cuda_compilers }) =>
  cuda_compilers.flatMap(({ compiler, refusal }) => (refusal ? [] : compiler));

/** @type {Axis[]} */
export const AXES = [
  {
    name: "toolkit",
    request: {
      list: "toolkits",
      legend: "Toolkits",
      fallback: "all",
      values: (offers) => offers.map((offer) => offer.version),
      label: (version) => `CUDA ${version}`,
    },
  },
  {
    name: "host_compiler",
    filter: "Host compiler",
    describe: (compiler) => compiler,
    request: {
      list: "host_compilers",
      legend: "Host compilers",
      fallback: "one for each toolkit",
      values: (offers) => offers.flatMap((offer) => offer.host_compilers.map(compilerKey)),
      spell: compilerKey,
      last: true,
    },
  },
  {
    name: "cuda_compiler",
    filter: "CUDA compiler",
    describe: (compiler) => compiler !== "nvcc" && `by ${compiler}`,
    request: {
      list: "cuda_compilers",
      legend: "CUDA compilers",
      fallback: "nvcc",
      values: (offers) => ["nvcc", ...offers.flatMap(usableCompilers).map(compilerKey)],
      spell: compilerKey,
      last: true,
    },
  },
  {
    name: "sm",
    cellsOnly: true,
    request: {
      list: "sm",
      legend: "GPU targets",
      fallback: "each generation and GeForce series",
      values: (offers) => offers.flatMap((offer) => offer.sms),
    },
  },
  {
    name: "rdc",
    filter: "RDC",
    describe: (rdc) => rdc !== "project" && `RDC ${rdc}`,
    cellsOnly: true,
    request: {
      list: "rdc",
      legend: "Relocatable device code",
      fallback: "as the project has it",
      values: () => ["off", "on", "project"],
    },
  },
  { name: "variant", filter: "Variant", describe: (variant) => variant !== "default" && variant },
  { name: "platform", filter: "Platform" },
];

/** The axes that a submission can choose. */
export const LISTED_AXES = AXES.flatMap(({ request, ...axis }) => (request ? [{ ...axis, ...request }] : []));

/**
 * Empty if the build has no value on the axis.
 * @param {Configuration | undefined} build
 * @param {{name: string}} axis
 */
export function valueOn(build, { name }) {
  const value = /** @type {Record<string, ?string> | undefined} */ (build)?.[name] ?? "";
  // nvcc's version is the toolkit's.
  return name === "cuda_compiler" && value.startsWith("nvcc") ? "nvcc" : value;
}
