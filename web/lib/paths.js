/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/**
 * A template tag that percent-encodes its values. The colons of a cell's key stay, for a readable address.
 * @param {TemplateStringsArray} parts
 * @param {string[]} values
 */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map((value) => encodeURIComponent(value).replaceAll("%3A", ":")));
}

/**
 * @param {string} base
 * @param {Query} query Values that are null, undefined or empty are left out.
 */
export function withQuery(base, query) {
  const present = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = new URLSearchParams(present.map(([name, value]) => [name, String(value)])).toString();
  return search ? `${base}?${search}` : base;
}

// Each of these is a page's address, and also that of its data below /api/v1.

/** @param {string} name */
export const projectPath = (name) => path`/projects/${name}`;

/** @param {string} id */
export const runPath = (id) => path`/runs/${id}`;

/**
 * @param {string} run
 * @param {string} key
 */
export const cellPath = (run, key) => path`/runs/${run}/cells/${key}`;

/**
 * @param {string} run
 * @param {string} [kernel] Its id. Without one, it is the path of them all.
 */
export const kernelsPath = (run, kernel) =>
  kernel ? path`/runs/${run}/kernels/${kernel}` : path`/runs/${run}/kernels`;
