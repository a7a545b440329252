import { get } from "../lib/api.js";
import { usableCompilers } from "../lib/axes.js";
import { h, joined } from "../lib/dom.js";
import { poll } from "../lib/live.js";
import { distinct } from "../lib/lists.js";
import { demand } from "../lib/session.js";
import { counted, number, settingsOf } from "../lib/words.js";
import { clusterSection } from "../parts/cluster.js";
import { joinSection } from "../parts/join.js";
import { listTable, muted, note, pageHeader, section } from "../parts/layout.js";
import { firstOf, pageLinks } from "../parts/paging.js";
import { runLine, runLink, timeAgo } from "../parts/runs.js";
import { gpuLine } from "../parts/smoke.js";

/** @import {Children} from "../lib/dom.js" */
/** @import {FarmWorker, Job, Offer, QueuedRun} from "../lib/types.js" */
/** @import {Cluster} from "../parts/cluster.js" */
/** @import {View} from "../lib/view.js" */

/** @param {Offer} offer */
function offerLine(offer) {
  const { version, sms, host_compilers } = offer;
  const others = usableCompilers(offer)
    .map((compiler) => ` · also by ${compiler}`)
    .join("");
  return h(
    "div",
    {},
    `CUDA ${version} `,
    muted(`sm_${sms[0]} to sm_${sms.at(-1)} · ${host_compilers.join(", ")}${others}`),
  );
}

/** @param {FarmWorker} worker */
function workerRow({ name, slots, toolkits, gpu, jobs, last_seen, set_aside }) {
  const offers = gpu ? gpuLine(gpu) : toolkits.map(offerLine);
  const waiting = set_aside
    ? [`Set aside until ${new Date(set_aside.until).toLocaleTimeString()}`, h("small", {}, set_aside.reason)]
    : muted("Idle");
  return [
    [h("strong", {}, name), h("small", {}, gpu?.platform ?? joined([toolkits[0]?.platform, counted(slots, "slot")]))],
    offers.length > 0 ? offers : muted("No toolkit"),
    jobs.length > 0 ? joined(distinct(jobs.map((job) => job.run)).map(runLink), ", ") : waiting,
    muted("Seen ", timeAgo(last_seen)),
  ];
}

/** @param {Job} job */
function jobState({ queued, running, workers, waiting_for }) {
  return [
    running > 0 && h("div", {}, `${number(running)} building on ${workers.join(", ")}`),
    queued > 0 && h("div", {}, `${number(queued)} waiting`, waiting_for && ` for ${waiting_for}`),
  ];
}

/**
 * @param {QueuedRun} run
 * @returns {Children[]}
 */
function queueRows(run) {
  const name = () => [h("strong", {}, run.project), h("small", {}, runLine(run))];
  const wait = run.waiting_for.length > 0 ? `Waiting for ${run.waiting_for.join(", and for ")}` : "About to start";
  if (run.jobs.length === 0 && run.state === "running") {
    return [[name(), "Smoke tests", run.waiting_for.length > 0 ? wait : "On the farm's GPUs"]];
  }
  if (run.jobs.length === 0) return [[name(), muted("Not planned yet"), wait]];
  return run.jobs.map((job) => [
    name(),
    [`CUDA ${job.toolkit} · ${job.shipped ? "shipped build" : "cells"}`, h("small", {}, settingsOf(job))],
    jobState(job),
  ]);
}

/** @param {View} view */
export function farmPage(view) {
  demand("read");
  const join = joinSection(view);
  return poll(view, async () => {
    /** @type {[{workers: FarmWorker[], next_cursor: ?string}, {runs: QueuedRun[], next_cursor: ?string}, Cluster]} */
    const [farm, queue, cluster] = await Promise.all([
      get("/workers", { cursor: view.query.workers }),
      get("/queue", { cursor: view.query.queue }),
      get("/cluster"),
    ]);
    function draw() {
      const workers = farm.workers.map(workerRow);
      const jobs = firstOf(view, queue.runs.flatMap(queueRows), { parameter: "jobs", step: 50, redraw: draw });
      view.show(
        "Farm",
        pageHeader({ title: "Farm" }),
        section(
          "Workers",
          null,
          workers.length > 0
            ? listTable(["Worker", "Offers", "Working on", "Contact"], workers)
            : note(
                cluster.pools.length > 0 ? "None is running now." : "No worker is connected, so nothing can be built.",
              ),
          pageLinks(view, farm.next_cursor, "workers"),
        ),
        clusterSection(cluster),
        section(
          "Queue",
          null,
          jobs.shown.length > 0 ? listTable(["Run", "Job", "Builds"], jobs.shown) : note("Nothing is waiting."),
          jobs.more || pageLinks(view, queue.next_cursor, "queue"),
        ),
        join(draw),
      );
    }
    draw();
  });
}
