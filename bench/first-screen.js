// Times a page of the dashboard until its first screen.

import { cpus, loadavg } from "node:os";
import { launchBrowser, Tab } from "../tests/browser/support/browser.js";

const LIMIT_MS = 1000;
const ROUNDS = 5;

/** Runs in the page. It notes the time after the first frame that holds `selector`. */
function notePaint(selector) {
  window.painted = new Promise((resolve) => {
    const check = () =>
      document.querySelector(selector) ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check);
    requestAnimationFrame(check);
  });
}

/** Milliseconds from the start of the navigation, in a tab with an empty cache. */
async function firstScreen(browser, farm, address, selector) {
  const tab = await Tab.open(browser, farm);
  await tab.page.request.post("/api/v1/session", { data: { token: farm.admin }, headers: { Origin: farm.url } });
  await tab.page.addInitScript(notePaint, selector);
  await tab.visit(address);
  await tab.page.locator(selector).first().waitFor();
  const milliseconds = await tab.page.evaluate(() => window.painted);
  tab.assertQuiet();
  await tab.page.context().close();
  return Math.round(milliseconds);
}

/**
 * Prints the time of each page, and fails the benchmark for one that is too slow.
 * @param {import("../tests/browser/support/farm.js").Farm} farm
 * @param {[name: string, address: string, selector: string][]} pages
 */
export async function timePages(farm, pages) {
  const browser = await launchBrowser();
  try {
    // A browser's first page also pays for starting its fonts and its network service.
    await firstScreen(browser, farm, "/", "h1");
    console.log(
      `${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}, Chromium ${browser.version()}`,
    );
    for (const [name, address, selector] of pages) {
      const times = [];
      while (times.length < ROUNDS) times.push(await firstScreen(browser, farm, address, selector));
      const median = [...times].sort((a, b) => a - b)[Math.floor(ROUNDS / 2)];
      console.log(
        `${name}: median ${median} ms of ${times.join(", ")}${median > LIMIT_MS ? `: over ${LIMIT_MS} ms` : ""}`,
      );
      if (median > LIMIT_MS) process.exitCode = 1;
    }
  } finally {
    await browser.close();
  }
}
