// Times the Kernels page for 50,000 kernels on 8 SMs, and weighs a second run of them: node bench/kernels.js
// The figures are made up, since only their number matters. The server, the API and the browser are real.

import { randomInt } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import { Farm } from "../tests/browser/support/farm.js";
import { ScriptedWorker } from "../tests/browser/support/scripted-worker.js";
import { timePages } from "./first-screen.js";

const SMS = "60 70 75 80 86 89 90 120".split(" ");
const FILES = 100;
const KERNELS_IN_FILE = 500;
const LIMIT_BYTES = 1e6;

/** @param {(index: number) => string} lineOf */
const packed = (lineOf) =>
  deflateSync(Array.from({ length: KERNELS_IN_FILE }, (_, index) => `${lineOf(index)}\n`).join("")).toString("base64");

/** A report for one SM, with names as long as a template library's. */
function makeReport() {
  const kernels = Array.from({ length: FILES }, (_, file) => ({
    file: `src/gemm_${file}.cu`,
    names: packed(
      (index) =>
        `void tiles::multiply<tiles::Shape<${file}, ${index}, 64>, tiles::RowMajor<__half, 8>, tiles::ColumnMajor<__half, 8>, ` +
        "tiles::Epilogue<float, tiles::LinearCombination<float, 4> >, 3>(tiles::Parameters<__half, float> const*, int)",
    ),
    figures: packed(() => `${randomInt(16, 255)} 0 0 0 ${randomInt(48) * 1024} ${randomInt(2, 400) * 128} 256`),
  }));
  return { status: "pass", kernel_totals: { kernels: FILES * KERNELS_IN_FILE, spilling: 0, code_bytes: 0 }, kernels };
}

/** Of the data folder. A server that stops empties its write-ahead log. */
async function storedBytes() {
  await farm.stopServing();
  const home = join(farm.folder, "home");
  const files = readdirSync(home, { recursive: true }).map((name) => statSync(join(home, name)));
  await farm.serve();
  return files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0);
}

const farm = new Farm();
try {
  await farm.start();
  const worker = new ScriptedWorker(farm, ["12.9"], SMS);
  const reports = new Map(SMS.map((sm) => [sm, makeReport()]));
  const runAdds = async () => {
    const before = await storedBytes();
    await worker.submit({ project: "tiles", sm: SMS.join(), shipped: "false" });
    await worker.answer(SMS.length, (sm) => reports.get(sm));
    return (await storedBytes()) - before;
  };
  const [first, second] = [await runAdds(), await runAdds()];
  console.log(`The first run adds ${first} bytes, and the second ${second}`);
  if (second > LIMIT_BYTES) process.exitCode = 1;
  await timePages(farm, [["50,000 kernels", "/runs/2/kernels", "tbody th code"]]);
} finally {
  await farm.close();
}
