import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, chmodSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { after, before, describe, it } from "node:test";
import yaml from "js-yaml";
import { BINARY, Farm, SOURCE_DIR, TOOLKIT_CACHE } from "../browser/support/farm.js";
import { Repository } from "../browser/support/repository.js";
import { commandsIn, handOver, Runner, shell } from "./runner.js";

const VERSION = /VERSION ([\d.]+) LANG/.exec(readFileSync(join(SOURCE_DIR, "CMakeLists.txt"), "utf8"))[1];
const TARBALL = `cufarm-${VERSION}-linux-${execFileSync("uname", ["-m"], { encoding: "utf8" }).trim()}.tar.gz`;

const sum = (type) => `#include <cstdio>\n__global__ void sum(${type}* total) { atomicAdd(total, ${type}(1)); }\n`;
const PROJECT = {
  "cufarm.toml": '[matrix]\ntoolkits = ["12.9"]\nsm = ["50", "75"]\n',
  Makefile: "all: sum.o fill.o\n%.o: %.cu\n\tnvcc -std=c++11 -arch=sm_75 -c $<\n",
  "sum.cu": sum("float"),
  "fill.cu": "__global__ void fill(int* p) { *p = 1; }\n",
};

const scratch = mkdtempSync(join(tmpdir(), "cufarm-ci-"));
const release = join(scratch, "release");
const tarball = join(release, TARBALL);
const downloads = createServer((request, response) => {
  const file = join(release, basename(request.url));
  const found = dirname(request.url) === `/team/cufarm/releases/download/v${VERSION}` && existsSync(file);
  response.writeHead(found ? 200 : 404).end(found ? readFileSync(file) : "");
});
let runner;
let repository;
let base;
let changes = 0;

/** A commit on top of the base, as the checkout of a pull request has one. */
function change(files) {
  const git = (...words) => execFileSync("git", ["-C", repository.path, ...words]);
  git("checkout", "--quiet", "-B", `change-${++changes}`, base);
  return { origin: repository.path, commit: repository.commit(files).commitAt("HEAD"), base };
}

describe("cufarm in CI", () => {
  before(async () => {
    chmodSync(scratch, 0o755);
    const packages = join(scratch, "packages");
    execFileSync("cpack", ["--config", join(BINARY, "../../CPackConfig.cmake"), "-G", "TGZ", "-B", packages]);
    const gather = (tag) =>
      execFileSync(join(SOURCE_DIR, "scripts/release"), [tag, packages, release], { stdio: "pipe" });
    assert.throws(() => gather("v9.9.9"), /the tag is v9.9.9/);
    gather(`v${VERSION}`);
    await once(downloads.listen(0, "127.0.0.1"), "listening");
    const toolkit = realpathSync(join(TOOLKIT_CACHE, "toolkits/cuda-12.9"));
    runner = new Runner(scratch, toolkit, `http://127.0.0.1:${downloads.address().port}`);
    repository = new Repository({ folder: scratch }, "blend").commit(PROJECT);
    base = repository.commitAt("HEAD");
  });

  after(() => {
    downloads.close();
    rmSync(scratch, { recursive: true, force: true });
  });

  it("checks a push with the release that it downloads", async () => {
    const job = await runner.run({ origin: repository.path, commit: base });
    assert.equal(job.result, "pass", job.log);
    assert.equal(job.status, 0);
    assert.match(job.summary, /^## cufarm: pass[^]*\| pass \| pass \|/);
    assert.deepEqual(job.commands, []);
  });

  it("fails a change that breaks one SM, with an annotation on its line and a patch", async () => {
    const job = await runner.run({ ...change({ "sum.cu": sum("double") }), inputs: { tarball } });
    assert.equal(job.status, 1, job.log);
    assert.equal(job.commands.length, 1);
    const { data, ...annotation } = job.commands[0];
    assert.deepEqual(annotation, { name: "error", file: "sum.cu", line: "2", title: "atomic-no-overload" });
    assert.match(data, /sm_60/);
    assert.match(job.summary, /\*\*fail\*\*, \*\*newly broken\*\* \| pass \|/);
    assert.equal(JSON.parse(job.read("cufarm.sarif")).runs[0].results[0].baselineState, "new");
    assert.match(job.read("fix.patch"), /^\+.*__CUDA_ARCH__/m);

    execFileSync("git", ["apply"], {
      cwd: repository.path,
      input: job.read("fix.patch"),
      env: { PATH: process.env.PATH },
    });
    const patched = { "sum.cu": readFileSync(join(repository.path, "sum.cu"), "utf8") };
    execFileSync("git", ["-C", repository.path, "checkout", "--quiet", "."]);
    const mended = await runner.run({ ...change(patched), inputs: { tarball } });
    assert.equal(mended.status, 0, mended.log);
    assert.ok(!mended.files.includes("fix.patch"));
  });

  it("compiles only the changed file, with its caches restored under another path", async () => {
    const job = await runner.run({ ...change({ "sum.cu": sum("int") }), inputs: { tarball } });
    assert.equal(job.status, 0, job.log);
    assert.doesNotMatch(job.log, /Installing|left out/);
    const { cells, shipped } = JSON.parse(job.read("result.json"));
    const reuse = [...cells, ...shipped].map(({ reused, sources }) => [reused.compiles, sources.compiled]);
    assert.deepEqual(reuse, [
      [1, 2],
      [1, 2],
      [1, 2],
    ]);
  });

  it("keeps a build's text and the inputs from becoming commands or markup", async () => {
    const name = "a,line=9::b.cu";
    const says = "::add-mask::x %0A::set-output name=a::b ##[warning]c <img src=x> [d](e)";
    const files = {
      [name]: `#error ${says}\n`,
      Makefile: `all:\n\t@echo '::error::made'; nvcc -c sum.cu; nvcc -x cu -c ./a*.cu\n`,
    };
    const options = "--no-shipped\r\n\n  --project=$(touch marker)`touch marker`\n";
    const job = await runner.run({ ...change(files), inputs: { tarball, options, sm: "75", patch: "false" } });
    assert.equal(job.status, 1, job.log);
    assert.ok(job.log.includes(says) && commandsIn(job.log.replace(/::stop-commands::/g, "")).length > 3);
    assert.deepEqual(new Set(job.commands.map((each) => each.name)), new Set(["error"]));
    assert.ok(job.commands.some(({ data }) => data.includes(says)));
    assert.doesNotMatch(job.summary.replace(/^ {4}.*$|`.*`/gm, ""), /(?<!\\)(<img|\[d\]\()/);
    assert.equal(JSON.parse(job.read("result.json")).project, "$(touch marker)`touch marker`");
    assert.ok(!existsSync(join(job.folder, "repo/marker")));
  });

  it("fails with no result for bad input, and for a release whose checksum is wrong", async () => {
    const push = { origin: repository.path, commit: base };
    const job = await runner.run({ ...push, inputs: { tarball, sm: "75; true" } });
    assert.deepEqual([job.status, job.result, job.commands.length], [2, "error", 1], job.log);

    const sums = readFileSync(join(release, "SHA256SUMS"));
    appendFileSync(join(release, "SHA256SUMS"), `${"0".repeat(64)}  ${TARBALL}\n`);
    const tampered = await runner.run(push);
    execFileSync("truncate", ["--size", `${sums.length}`, join(release, "SHA256SUMS")]);
    assert.equal(tampered.status, 3);
    assert.match(tampered.commands[0].data, /checksum/);
  });

  it("joins the parts of a matrix, and has no answer while one is missing", async () => {
    const request = change({ "fill.cu": "#if __CUDA_ARCH__ == 750\nint a = b;\n#endif\n__global__ void fill() {}\n" });
    const run = (inputs) => runner.run({ ...request, inputs: { tarball, options: "--no-shipped", ...inputs } });
    assert.equal((await run({ part: "1/2" })).result, "pending");
    assert.equal((await run({ join: "true" })).status, 3);
    assert.equal((await run({ part: "2/2" })).status, 1);
    const whole = await run({ join: "true" });
    assert.equal(whole.status, 1, whole.log);
    assert.deepEqual(
      whole.commands.map(({ file, line }) => [file, line]),
      [["fill.cu", "2"]],
    );
    assert.match(whole.summary, /\| pass \| \*\*fail\*\*, \*\*newly broken\*\* \|/);
  });

  it("submits to a farm in place of building", async () => {
    const farm = await new Farm().start();
    try {
      await farm.startWorker();
      const inputs = {
        tarball,
        server: farm.url,
        token: farm.token("submit"),
        options: "--no-shipped",
        sm: "50",
        patch: "false",
      };
      const job = await runner.run({ ...change({ "sum.cu": sum("double") }), inputs });
      assert.deepEqual([job.status, job.commands[0].file], [1, "sum.cu"], job.log);
      assert.ok(job.summary.includes(`${farm.url}/runs/1`));
    } finally {
      await farm.close();
    }
  });

  it("does the same from the template for GitLab", async () => {
    const { cufarm: template } = yaml.load(readFileSync(join(release, "gitlab.yml"), "utf8"));
    const { origin, commit } = change({ "sum.cu": sum("double") });
    const folder = runner.checkOut(origin, commit);
    const project = join(folder, "repo");
    const home = template.variables.CUFARM_HOME.replace("$CI_PROJECT_DIR", project);
    runner.placeToolkit(join(home, "toolkits"));
    handOver(folder);
    const { status, log } = await shell([...template.before_script, ...template.script].join("\n"), project, {
      HOME: folder,
      CI_MERGE_REQUEST_DIFF_BASE_SHA: base,
      CUFARM_HOME: home,
      CUFARM_RELEASE: `${runner.serverUrl}/team/cufarm/releases/download/v${VERSION}`,
    });
    assert.equal(status, 1, log);
    const read = (report) => readFileSync(join(project, template.artifacts.reports[report]), "utf8");
    const [{ check_name, severity, location }] = JSON.parse(read("codequality"));
    assert.deepEqual(
      [check_name, severity, location],
      ["atomic-no-overload", "critical", { path: "sum.cu", lines: { begin: 2 } }],
    );
    assert.match(read("junit"), /<failure message="newly broken/);
    assert.equal(JSON.parse(readFileSync(join(project, ".cufarm/reports/result.json"))).commit, commit);
  });
});
