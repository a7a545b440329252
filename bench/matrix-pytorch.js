// Times a small PyTorch extension on four SMs, cold: with cufarm, as a loop with ccache, and as one fat build.

import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { SOURCE_DIR } from "../tests/browser/support/farm.js";
import { CACHES, installCaches } from "./matrix/caches.js";
import { announce } from "./matrix/contest.js";
import { DEFAULT_TOOLKIT, describeMachine, ENVIRONMENTS, Home, inScratch, run, secondsFor } from "./matrix/machine.js";
import { reportRatios } from "./matrix/targets.js";

const SOURCE = join(SOURCE_DIR, "bench/matrix/workloads/extension");
const SMS = ["75", "80", "86", "90"];
const JOBS = availableParallelism();
const REPETITIONS = 3;

/**
 * @param {Home} home
 * @param {string[]} sms
 */
const check = (home, sms) => home.check(SOURCE, { toolkit: DEFAULT_TOOLKIT, sms, jobs: JOBS });

/**
 * The folder of the environment that has these packages, as a cell lists them.
 * @param {string[]} packages
 */
function environmentWith(packages) {
  const records = packages.map((each) => `${each.replaceAll(/[ =]/g, "-")}`);
  const has = (folder) => {
    const installed = existsSync(join(folder, "conda-meta")) ? readdirSync(join(folder, "conda-meta")) : [];
    return records.every((record) => installed.some((name) => name.startsWith(record)));
  };
  const found = readdirSync(ENVIRONMENTS)
    .map((name) => join(ENVIRONMENTS, name))
    .find(has);
  if (!found) throw new Error(`no folder of ${ENVIRONMENTS} has ${packages}`);
  return found;
}

/**
 * Builds once for each entry, in a fresh folder that always has the same path.
 * @param {string} scratch
 * @param {string[][]} builds the SMs of each
 * @param {Record<string, string>} env
 */
async function buildEach(scratch, builds, env) {
  const folder = join(scratch, "extension");
  let seconds = 0;
  for (const sms of builds) {
    rmSync(folder, { recursive: true, force: true });
    cpSync(SOURCE, folder, { recursive: true });
    const TORCH_CUDA_ARCH_LIST = sms.map((sm) => sm.replace(/\d$/, ".$&")).join(";");
    const command = ["env", "--chdir", folder, "python3", "setup.py", "build_ext"];
    seconds += await secondsFor(() => run(command, { ...env, TORCH_CUDA_ARCH_LIST }));
  }
  return seconds;
}

/** @param {string} scratch */
async function repeat(scratch) {
  const home = new Home(scratch);
  let cells;
  const cufarm = announce("cold", "cufarm", await secondsFor(async () => (cells = await check(home, SMS))));
  const [prefix, nvcc] = [environmentWith(cells[0].packages), await home.nvccOf(DEFAULT_TOOLKIT)];
  const env = {
    PATH: `${prefix}/bin:/usr/bin:/bin`,
    CUDA_HOME: dirname(dirname(nvcc)),
    CPLUS_INCLUDE_PATH: `${prefix}/include`,
    LIBRARY_PATH: `${prefix}/lib`,
    CC: "gcc",
    MAX_JOBS: `${JOBS}`,
  };
  const fat = announce("cold", "fat", await buildEach(scratch, [SMS], env));

  const cache = CACHES.ccache(mkdtempSync(join(scratch, "ccache-")));
  const launchers = { CXX: `${cache.program} g++`, PYTORCH_NVCC: `${cache.program} ${nvcc}` };
  const ccache = await buildEach(
    scratch,
    SMS.map((sm) => [sm]),
    { ...env, ...cache.env, ...launchers },
  );
  const { hits, misses } = await cache.counts();
  // A loop that compiled the host's file again would flatter cufarm.
  if (hits < SMS.length - 1) throw new Error(`ccache had only ${hits} hits`);
  return { cold: { cufarm, fat, ccache: announce("cold", "ccache", ccache, `${hits} hits, ${misses} misses`) } };
}

await installCaches();
// The first check installs PyTorch and hashes it.
await inScratch((scratch) => check(new Home(scratch), SMS.slice(0, 1)));
console.log(`${describeMachine()}, CUDA ${DEFAULT_TOOLKIT}, SMs ${SMS}`);
const repetitions = [];
while (repetitions.length < REPETITIONS) repetitions.push(await inScratch(repeat));
const targets = [
  { case: "cold", peers: ["ccache"], must: 1.8 },
  { case: "cold", peers: ["fat"], goal: 1, asShare: true },
];
if (!reportRatios(repetitions, targets)) process.exitCode = 1;
