// The parts of proto/openapi.yaml that the dashboard reads. Statuses and kinds are strings, since the API may add some.

/** @import {BuildKey, Configuration} from "./axes.js" */

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} severity
 * @property {?string} file
 * @property {?number} line
 * @property {string} message
 * @property {string} hint
 * @property {string} fingerprint
 * @property {?{description: string, verified: boolean}} remedy
 * @property {?{first_line: number, lines: string[]}} excerpt
 * @property {string[]} echoes
 * @property {?Place} edit_at
 * @property {Place[]} places
 */

/** @typedef {{file: string, line: number}} Place */
/** @typedef {{description: string, decision: ?string, files: string[]}} Mend */
/**
 * @typedef {{
 *   state: string, summary: string, patch: string, fixed: Mend[], left: (Finding & {reason: string})[],
 *   offered_patch: string, offered: Mend[], proof: {label: string, before: string, after: string}[],
 *   run: ?string, trials: number,
 * }} Fix
 */

/** @typedef {Record<string, string>} Coverage */

/**
 * @typedef {{
 *   name: string, status: string, suite: string, card: string, driver: string,
 *   start: ?string, cuda_arch: ?number, reason: ?string, output: string, counts: boolean,
 * }} SmokeResult
 */

/**
 * @typedef {{
 *   platform: string, model: string, sm: string, memory_mib: number, driver: string, cuda: string, fault: ?string,
 * }} GpuOffer
 */

/**
 * @typedef {{
 *   path: string, coverage: Coverage, driver: Record<string, string>, libraries: string[],
 *   device_code: {code: string, images: number, bytes: number}[], dispatches: boolean,
 * }} Artifact
 */

/**
 * @typedef {{
 *   verdict: ?string, promised: string[], coverage: Coverage, libraries: string[], artifacts: Artifact[],
 *   findings: Finding[], unreadable: {path: string, reason: string}[], files: number,
 * }} Inspection
 */

/** @typedef {{compiled: number, total: number, skipped: string[]}} Sources */
/** @typedef {{setting: string, value: string, reason: string}} Inferred */
/** @typedef {{key: string, step: string, compiled: number, total: number, errors: string[]}} Progress */

/**
 * A cell or a shipped build.
 * @typedef {BuildKey & {
 *   required: boolean, status: string, findings: Finding[], duration_ms: ?number,
 *   reused?: {result: boolean, build_of: ?string, compiles: number},
 *   sources?: ?Sources, thrust?: ?string, minimum?: ?{sm: ?string, toolkit: ?string}, inferred: Inferred[],
 *   smoke?: string, smoke_reason?: ?string, smoke_results?: SmokeResult[],
 *   coverage?: Coverage, artifacts?: Artifact[],
 *   kernel_totals: ?{kernels: number, spilling: number, code_bytes: number},
 * }} Build
 */

/**
 * @typedef {Build & {
 *   run: RunSummary, files: string[], commands: string[], config: ?string, worker: ?string,
 *   base_build: ?{system: string, subdir: string},
 *   overrides: {subdir: ?string, args: string[], targets: string[], packages: string[]},
 * }} BuildDetail
 */

/**
 * @typedef {object} RunHead
 * @property {string} id
 * @property {string} project
 * @property {string} state
 * @property {?string} verdict
 * @property {?string} verdict_reason
 * @property {?string} gate
 * @property {?string} gate_reason
 * @property {boolean} [gated] In a summary.
 * @property {?GateDetails} [gate_details] In a whole run.
 * @property {?string} repo
 * @property {?string} ref
 * @property {?string} commit
 * @property {boolean} trusted
 * @property {string} created_at
 * @property {?string} finished_at
 */

/** @typedef {RunHead & {counts: Record<string, number>}} RunSummary */
/** @typedef {{finding: Finding, boundary: string, keys: string[]}} Cause */
/**
 * @typedef {{
 *   policy: string, base: string, base_commit: ?string, base_run: ?string, advisory_run: ?string,
 *   request: ?{number: number, url: string}, blockers: string[], notes: string[],
 *   overridden: ?{by: string, reason: string, at: string},
 * }} GateDetails
 */
/**
 * @typedef {RunHead & {
 *   waiting_for: string[], building: string[], causes: Cause[], cells: Build[], shipped: Build[],
 *   progress: Progress[], inferred: Inferred[], fix: ?Fix,
 * }} Run
 */
/** @typedef {{runs: RunSummary[], next_cursor: ?string}} RunPage */

/**
 * @typedef {BuildKey & {
 *   change: string, regressions: string[], required: boolean, before: ?string, after: ?string, new_findings: Finding[],
 * }} Change
 */
/** @typedef {{run: RunSummary, base: RunSummary, builds: Change[]}} Comparison */

/**
 * @typedef {object} Project
 * @property {string} name
 * @property {boolean} public
 * @property {boolean} allow_network
 * @property {?string} default_branch
 * @property {?RunSummary} default_run
 * @property {RunSummary[]} runs
 */

/**
 * @typedef {BuildKey & {
 *   statuses: (string | null)[], works: (boolean | null)[],
 *   first_failure: ?{run: string, commit: ?string, bisect_from?: string},
 * }} BuildHistory
 */
/** @typedef {RunPage & {builds: BuildHistory[]}} ProjectHistory */

/** @typedef {{toolkit: ?string, answer: string, reason: string, key: ?string, run: ?string}} CardAnswer */
/** @typedef {{sm: string, card: ?string, cards: string, run: ?RunSummary, answers: CardAnswer[]}} Compatibility */

/** @typedef {{sm: string, generation: string, cards: string[]}} Gpu */
/** @typedef {{gpus: Gpu[], releases: {version: string}[]}} Catalogue */
/**
 * @typedef {{
 *   platform: string, version: string, sms: string[], host_compilers: string[],
 *   cuda_compilers: {compiler: string, refusal: ?string}[],
 * }} Offer
 */

/**
 * @typedef {object} FarmWorker
 * @property {string} name
 * @property {number} slots
 * @property {Offer[]} toolkits
 * @property {?GpuOffer} gpu
 * @property {string} last_seen
 * @property {?{until: string, reason: string}} set_aside
 * @property {{id: string, run: string}[]} jobs
 */

/**
 * @typedef {Configuration & {
 *   shipped: boolean, queued: number, running: number, workers: string[], waiting_for: ?string,
 * }} Job
 */

/** @typedef {RunSummary & {waiting_for: string[], jobs: Job[]}} QueuedRun */

/**
 * @typedef {object} LogLines
 * @property {string[]} lines
 * @property {number} first_line
 * @property {number} total_lines
 * @property {?number} first_error_line
 * @property {boolean} complete
 */

/** @typedef {{matches: {line: number, text: string}[], total: number, next_from: ?number}} LogMatches */

export {};
