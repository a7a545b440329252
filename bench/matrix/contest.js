// One workload, built by cufarm and by its peers.

import { appendFileSync, cpSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { CACHES } from "./caches.js";
import { configure, Home, run, secondsFor } from "./machine.js";

/** A cache that takes this much longer than the other, in each case of a repetition, isn't timed again. */
const CLEARLY_SLOWER = 1.1;

/**
 * @typedef {object} Settings
 * @property {string} toolkit
 * @property {string[]} sms
 * @property {number} jobs
 * @property {string[]} cases
 * @property {string[]} peers
 * @property {number} repetitions
 *
 * @typedef {Record<string, Record<string, number>>} Repetition seconds, by case and then by builder
 */

/**
 * @param {string} folder
 * @param {RegExp} pattern
 */
function filesIn(folder, pattern) {
  return readdirSync(folder, { recursive: true })
    .filter((name) => pattern.test(name))
    .sort();
}

/** @param {string} folder */
export const cudaSources = (folder) => filesIn(folder, /\.cu$/);

/** @param {string} folder */
export const hostSources = (folder) => filesIn(folder, /\.(?:c|cpp|cc|cxx)$/);

/** @param {{reused: {result: boolean, build_of: ?string, compiles: number}}[]} cells */
function describeReuse(cells) {
  const sum = (pick) => cells.reduce((total, { reused }) => total + Number(pick(reused)), 0);
  const secondaries = sum((reused) => reused.build_of !== null);
  return `${secondaries} cells shared a build, ${sum((r) => r.compiles)} calls and ${sum((r) => r.result)} results reused`;
}

export class Contest {
  #scratch;
  #source;
  #settings;
  #home;
  #nvcc = "";
  #more = [];
  /** @type {Map<string, import("./caches.js").CompilerCache>} */
  #caches = new Map();

  /**
   * @param {string} workload a CMake project that takes its targets from CMAKE_CUDA_ARCHITECTURES
   * @param {string} scratch
   * @param {Settings} settings
   */
  constructor(workload, scratch, settings) {
    this.#scratch = scratch;
    this.#settings = settings;
    this.#source = join(scratch, "source", basename(workload));
    this.#home = new Home(scratch);
    cpSync(workload, this.#source, { recursive: true });
  }

  /** Prints each time as it comes. */
  async hold() {
    /** @type {Repetition[]} */
    const repetitions = [];
    try {
      await this.#prepare();
      while (repetitions.length < this.#settings.repetitions) {
        console.log(`Repetition ${repetitions.length + 1}`);
        repetitions.push(await this.#repeat(repetitions.length));
        await this.#dropSlowerCache(repetitions.at(-1));
      }
    } finally {
      for (const cache of this.#caches.values()) await cache?.stop();
    }
    return repetitions;
  }

  async #prepare() {
    const { toolkit, cases, peers } = this.#settings;
    this.#nvcc = await this.#home.nvccOf(toolkit);
    this.#more = ["--host-compiler", `gcc-${parseInt(await run(["g++", "-dumpversion"], {}))}`];
    for (const name of peers.filter((peer) => peer in CACHES)) this.#caches.set(name, undefined);
    if (!cases.includes("cold")) await this.#cold("warm-up");
  }

  /** @param {number} index */
  async #repeat(index) {
    const times = {};
    for (const name of this.#settings.cases) {
      if (name === "host" && hostSources(this.#source).length === 0) continue;
      if (name === "host" || name === "changed") await this.#edit(name, index);
      times[name] = name === "cold" ? await this.#cold(name) : await this.#warm(name);
    }
    return times;
  }

  /** @param {string} caseName */
  async #cold(caseName) {
    const { sms, peers } = this.#settings;
    this.#home = new Home(this.#scratch);
    const times = { cufarm: await this.#cufarm(caseName) };
    if (peers.includes("fat")) times.fat = announce(caseName, "fat", await this.#buildFat(true));
    if (peers.includes("nvcc")) times.nvcc = announce(caseName, "nvcc", await this.#buildEach(sms));
    for (const [name, old] of this.#caches) {
      await old?.stop();
      const cache = CACHES[name](mkdtempSync(join(this.#scratch, name)));
      this.#caches.set(name, cache);
      await cache.start();
      times[name] = await this.#cached("cold", name);
    }
    return times;
  }

  /** @param {string} caseName */
  async #warm(caseName) {
    const times = { cufarm: await this.#cufarm(caseName) };
    for (const name of this.#caches.keys()) times[name] = await this.#cached(caseName, name);
    if (this.#settings.peers.includes("fat")) times.fat = announce(caseName, "fat", await this.#buildFat(false));
    return times;
  }

  /**
   * Adds a function to a host file, or a kernel to a CUDA file, which changes its host code and every SM's code.
   * @param {string} caseName
   * @param {number} index
   */
  async #edit(caseName, index) {
    // A project may have sources that it doesn't build.
    const commands = await this.#commandsOf(await this.#configured("plan", this.#settings.sms[0]));
    const files = (caseName === "host" ? hostSources : cudaSources)(this.#source)
      .map((file) => join(this.#source, file))
      .filter((file) => commands.includes(file));
    // Those in the middle, since the first is often a small `main`.
    const file = files[((files.length >> 1) + index) % files.length];
    const kind = caseName === "host" ? "void" : "__global__ void";
    appendFileSync(file, `\n${kind} ${caseName}_${index}(float* values) { values[1] *= ${index + 2}; }\n`);
    console.log(`  edited ${basename(file)}`);
  }

  /** @param {string} caseName */
  async #cufarm(caseName) {
    let cells;
    const matrix = { ...this.#settings, more: this.#more };
    const seconds = await secondsFor(async () => (cells = await this.#home.check(this.#source, matrix)));
    return announce(caseName, "cufarm", seconds, describeReuse(cells));
  }

  /**
   * A cache that misses what it should hit would flatter cufarm, so that ends the benchmark.
   * @param {string} caseName
   * @param {string} name
   */
  async #cached(caseName, name) {
    const cache = this.#caches.get(name);
    const before = await cache.counts();
    const seconds = await this.#buildEach(this.#settings.sms, cache);
    const after = await cache.counts();
    const [hits, misses] = [after.hits - before.hits, after.misses - before.misses];
    const isSound = { cold: misses > 0, unchanged: hits > 0 && misses === 0 }[caseName] ?? hits >= misses;
    if (!isSound) throw new Error(`${name} had ${hits} hits and ${misses} misses in the case "${caseName}"`);
    return announce(caseName, name, seconds, `${hits} hits, ${misses} misses`);
  }

  /**
   * A fresh folder, which always has the same path.
   * @param {string} name
   * @param {string} architectures
   * @param {import("./caches.js").CompilerCache} [cache]
   */
  async #configured(name, architectures, cache) {
    const folder = join(this.#scratch, name);
    rmSync(folder, { recursive: true, force: true });
    const launchers = cache
      ? ["C", "CXX", "CUDA"].map((each) => `-DCMAKE_${each}_COMPILER_LAUNCHER=${cache.program}`)
      : [];
    await configure(
      this.#source,
      folder,
      [...launchers, `-DCMAKE_CUDA_ARCHITECTURES=${architectures}`],
      this.#nvcc,
      cache?.env,
    );
    return folder;
  }

  /** @param {string} folder */
  #commandsOf(folder) {
    return run(["ninja", "-C", folder, "-t", "commands"], {});
  }

  /**
   * @param {string} folder
   * @param {Record<string, string>} [env]
   */
  #build(folder, env = {}) {
    return run(["cmake", "--build", folder, "--parallel", `${this.#settings.jobs}`], env);
  }

  /** @param {boolean} isCold */
  async #buildFat(isCold) {
    const { sms } = this.#settings;
    const folder = join(this.#scratch, "fat");
    const seconds = await secondsFor(async () =>
      this.#build(isCold ? await this.#configured("fat", sms.join(";")) : folder),
    );
    expectTargets(await this.#commandsOf(folder), sms);
    return seconds;
  }

  /**
   * Configures and builds once for each SM, one after another, as a CI matrix does.
   * @param {string[]} sms
   * @param {import("./caches.js").CompilerCache} [cache]
   */
  async #buildEach(sms, cache) {
    let seconds = 0;
    for (const sm of sms) {
      seconds += await secondsFor(async () => this.#build(await this.#configured("build", sm, cache), cache?.env));
      expectTargets(await this.#commandsOf(join(this.#scratch, "build")), [sm]);
    }
    return seconds;
  }

  /** @param {Repetition} repetition */
  async #dropSlowerCache(repetition) {
    const cases = Object.values(repetition);
    for (const [name, cache] of this.#caches) {
      const isBeatenBy = (other) => cases.every((times) => times[name] > CLEARLY_SLOWER * times[other]);
      if (![...this.#caches.keys()].some(isBeatenBy)) continue;
      console.log(`  ${name} is clearly the slower cache, and isn't timed again`);
      this.#caches.delete(name);
      await cache.stop();
    }
  }
}

/**
 * A project that names its own targets would make the peers build more than cufarm does.
 * @param {string} commands
 * @param {string[]} sms
 */
function expectTargets(commands, sms) {
  const built = [...new Set(Array.from(commands.matchAll(/\b(?:sm|compute)_(\d+[af]?)\b/g), (match) => match[1]))];
  if (built.sort().join() !== [...sms].sort().join())
    throw new Error(`the project was asked for ${sms}, and built ${built}: it must obey CMAKE_CUDA_ARCHITECTURES`);
}

/**
 * @param {string} caseName
 * @param {string} builder
 * @param {number} seconds
 */
export function announce(caseName, builder, seconds, remark = "") {
  console.log(`  ${caseName.padEnd(10)}${builder.padEnd(8)}${seconds.toFixed(2).padStart(7)} s  ${remark}`.trimEnd());
  return seconds;
}
