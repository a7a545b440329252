// Times the dashboard's first screen for a run of 2,000 cells and for a log of 50 MB: node bench/dashboard.js
// The results are made up, since only their size matters. The server, the API and the browser are real.

import { Farm } from "../tests/browser/support/farm.js";
import { ScriptedWorker } from "../tests/browser/support/scripted-worker.js";
import { timePages } from "./first-screen.js";

const TOOLKITS = ["12.0", "12.4", "12.6", "12.8", "12.9"];
const SMS = "50 52 53 60 61 62 70 72 75 80 86 87 89 90 90a 100 101 103 120 121".split(" ");
const VARIANTS = 10;
const LOG_BYTES = 50e6;
const ERROR_LINE = 'kernel.cu(12): error: identifier "weight" is undefined';

/** Two cells in five fail, from eight causes. */
function resultOf(sm) {
  if (parseInt(sm) >= 75) return { status: "pass" };
  const finding = {
    kind: "feature-needs-newer-arch",
    severity: "error",
    file: `src/kernel_${sm}.cu`,
    line: 12,
    message: 'identifier "__reduce_add_sync" is undefined',
    hint: "Guard the call with `#if __CUDA_ARCH__ >= 800`, and give older GPUs a loop of warp shuffles.",
    fingerprint: `1:${sm}`,
    excerpt: { first_line: 9, lines: Array(7).fill("  total += __reduce_add_sync(0xffffffffu, weights[lane]);") },
  };
  return { status: "fail", findings: [finding] };
}

async function largeRun(worker) {
  const config = Array.from({ length: VARIANTS }, (_, index) => `[[variant]]\nname = "v${index}"\n`).join("");
  const id = await worker.submit({ project: "cells", sm: SMS.join(), rdc: "off,on", config });
  await worker.answer(TOOLKITS.length * SMS.length * 2 * VARIANTS, resultOf);
  return `/runs/${id}`;
}

/** The error is the last line, which is the worst case for the server. */
async function largeLog(worker) {
  const id = await worker.submit({ project: "log", toolkit: "12.9", sm: "86" });
  const lease = await worker.lease();
  const { key } = lease.tasks[0];
  const line = "ptxas info    : Used 32 registers, 4096 bytes smem, 368 bytes cmem[0]\n";
  await worker.log(lease, key, `${line.repeat(Math.ceil(LOG_BYTES / line.length))}${ERROR_LINE}\n`);
  await worker.report(lease, { key, status: "fail" });
  return `/runs/${id}/cells/${key}`;
}

const farm = new Farm();
try {
  await farm.start();
  const worker = new ScriptedWorker(farm, TOOLKITS, SMS);
  await timePages(farm, [
    ["2,000 cells", await largeRun(worker), ".grid .tile"],
    ["50 MB log", await largeLog(worker), ".log .error[aria-current]"],
  ]);
} finally {
  await farm.close();
}
