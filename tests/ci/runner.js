// Runs the steps of action.yml as a runner would, as an ordinary user. It stands in for GitHub's side: the contexts,
// the workflow commands, the caches and the artifacts.

import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import yaml from "js-yaml";
import { SOURCE_DIR } from "../browser/support/farm.js";

const NOBODY = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

/** Files may be hard links into the tests' toolkit cache, and those must keep their owner. */
export function handOver(folder) {
  if (NOBODY.uid)
    execFileSync("find", [
      folder,
      "(",
      "-type",
      "d",
      "-o",
      "-links",
      "1",
      ")",
      "-exec",
      "chown",
      "-h",
      "65534",
      "{}",
      "+",
    ]);
}

/** Resolves with the exit status and all that it printed. */
export function shell(script, cwd, env) {
  return new Promise((resolve) => {
    const argv = ["--noprofile", "--norc", "-eo", "pipefail", "-c", `exec 2>&1\n${script}`];
    execFile(
      "bash",
      argv,
      { cwd, env: { PATH: "/usr/bin:/bin", CUDA_VISIBLE_DEVICES: "", ...env }, ...NOBODY },
      (error, log) => resolve({ status: error?.code ?? 0, log }),
    );
  });
}

/** The commands that a runner would take from a step's output. */
export function commandsIn(log) {
  const commands = [];
  let resume;
  for (const line of log.split(/\r\n|\r|\n/)) {
    const [, name, properties = "", data] =
      /^\s*::([^\s:]+)(?: (.*?))?::(.*)$/.exec(line) ?? /##\[([^\s\]]+)(.*?)\](.*)$/.exec(line) ?? [];
    if (!name) continue;
    if (resume) resume = name === resume ? undefined : resume;
    else if (name === "stop-commands") resume = data;
    else {
      const pairs = properties.split(",").map((pair) => pair.split(/=(.*)/s, 2).map(decodeURIComponent));
      commands.push({ name, ...Object.fromEntries(pairs), data: decodeURIComponent(data) });
    }
  }
  return commands;
}

function evaluate(expression, contexts) {
  const code = expression.replace(/'[^']*'|[a-z][\w.-]*/g, (word) =>
    word.startsWith("'") ? word : JSON.stringify(word.split(".").reduce((value, key) => value?.[key], contexts) ?? ""),
  );
  return new Function(`return ${code}`)();
}

function expand(table = {}, contexts) {
  const text = (value) => `${value}`.replace(/\$\{\{(.*?)\}\}/g, (_, expression) => evaluate(expression, contexts));
  return Object.fromEntries(Object.entries(table).map(([name, value]) => [name, text(value)]));
}

export class Runner {
  /** The folders of the caches by key, oldest first, and of the artifacts by name. */
  caches = new Map();
  artifacts = new Map();
  #jobs = 0;

  /** `toolkit` is a folder that stands for the download of CUDA 12.9. */
  constructor(scratch, toolkit, serverUrl) {
    Object.assign(this, { scratch, toolkit, serverUrl, action: join(scratch, "action") });
    for (const path of ["action.yml", "CMakeLists.txt", "packaging/ci"])
      cpSync(join(SOURCE_DIR, path), join(this.action, path), { recursive: true });
  }

  /** Puts that toolkit where cufarm would install it. */
  placeToolkit(toolkits) {
    mkdirSync(toolkits, { recursive: true });
    execFileSync("sh", ["-c", 'cp -al "$0" "$1" 2>/dev/null || cp -a "$0" "$1"', this.toolkit, toolkits]);
  }

  /** A new folder with a shallow checkout of the commit in `repo`. */
  checkOut(origin, commit) {
    const folder = mkdtempSync(join(this.scratch, "job-"));
    const git = (...words) => execFileSync("git", ["-C", join(folder, "repo"), ...words], { stdio: "pipe" });
    mkdirSync(join(folder, "repo"));
    git("init");
    git("remote", "add", "origin", `file://${origin}`);
    git("fetch", "--depth=1", "origin", commit);
    git("checkout", commit);
    // The origin belongs to the test's user.
    writeFileSync(join(folder, ".gitconfig"), `[safe]\ndirectory = ${origin}/.git\n`);
    return folder;
  }

  #use({ uses }, settings) {
    const { key, name, path, pattern } = settings;
    const keep = (store, id) => store.set(id, path) && {};
    if (uses === "actions/cache/save@v4") return existsSync(path) ? keep(this.caches, key) : {};
    if (uses === "actions/upload-artifact@v4") return keep(this.artifacts, name);
    if (uses === "actions/download-artifact@v4") {
      for (const [each, folder] of this.artifacts)
        if (each.startsWith(pattern.slice(0, -1))) cpSync(folder, join(path, each), { recursive: true });
      return {};
    }
    if (uses !== "actions/cache/restore@v4") throw new Error(`no stand-in for ${uses}`);
    const found = [...this.caches.keys()].findLast((each) => each.startsWith(settings["restore-keys"]));
    if (found) {
      // It is moved, so that nothing can still work through its old path.
      execFileSync("mv", ["-T", this.caches.get(found), path]);
      this.caches.set(found, path);
    } else if (path.endsWith("/toolkits")) this.placeToolkit(path);
    return { "cache-matched-key": found };
  }

  /** One job. With a `base`, it is for a pull request whose merge commit is `commit`. */
  async run({ origin, commit, base, inputs: given = {} }) {
    const action = yaml.load(readFileSync(join(this.action, "action.yml"), "utf8"));
    const folder = this.checkOut(origin, commit);
    const defaults = Object.entries(action.inputs).map(([name, input]) => [name, input.default ?? ""]);
    const event = base ? { pull_request: { base: { sha: base } } } : {};
    const github = { action_repository: "team/cufarm", run_id: ++this.#jobs, run_attempt: 1, event };
    const contexts = { github, inputs: { ...Object.fromEntries(defaults), ...given }, steps: {} };
    const env = {
      HOME: folder,
      GITHUB_ACTION_PATH: this.action,
      GITHUB_EVENT_NAME: base ? "pull_request" : "push",
      GITHUB_OUTPUT: join(folder, "output"),
      GITHUB_SERVER_URL: this.serverUrl,
      GITHUB_SHA: commit,
      GITHUB_STEP_SUMMARY: join(folder, "summary"),
      RUNNER_ENVIRONMENT: "self-hosted",
      RUNNER_TEMP: join(folder, "temp"),
    };
    const job = { status: 0, log: "", folder };
    writeFileSync(env.GITHUB_STEP_SUMMARY, "");
    for (const step of action.runs.steps) {
      if (job.status !== 0 || (step.if && !evaluate(step.if, contexts))) continue;
      if (step.uses) {
        contexts.steps[step.id] = { outputs: this.#use(step, expand(step.with, contexts)) };
        continue;
      }
      if (step.run.includes("${{")) throw new Error(`an expression is pasted into ${step.run}`);
      writeFileSync(env.GITHUB_OUTPUT, "");
      handOver(folder);
      const { status, log } = await shell(step.run, join(folder, "repo"), { ...env, ...expand(step.env, contexts) });
      const lines = readFileSync(env.GITHUB_OUTPUT, "utf8").split("\n");
      contexts.steps[step.id] = { outputs: Object.fromEntries(lines.map((line) => line.split(/=(.*)/, 2))) };
      Object.assign(job, { status, log: job.log + log });
    }
    const { result, reports } = expand(
      Object.fromEntries(Object.entries(action.outputs).map(([name, { value }]) => [name, value])),
      contexts,
    );
    const read = (name) => readFileSync(join(reports, name), "utf8");
    const summary = readFileSync(env.GITHUB_STEP_SUMMARY, "utf8");
    return {
      ...job,
      result,
      read,
      summary,
      files: existsSync(reports) ? readdirSync(reports) : [],
      commands: commandsIn(job.log),
    };
  }
}
