import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { DESKTOP, PHONE } from "./support/browser.js";
import { until } from "./support/farm.js";
import { ScriptedWorker } from "./support/scripted-worker.js";
import { useFarm } from "./support/suite.js";

describe("controls, on a fresh page that a live update has redrawn", () => {
  let worker, id;
  const suite = useFarm((farm) => (worker = new ScriptedWorker(farm, ["12.9"], ["86"])));
  const button = (name) => suite.tab.page.getByRole("button", { name, exact: true });

  /** The addresses to which the page posts while `act` runs. */
  async function postsDuring(act) {
    const posts = [];
    const note = (request) => request.method() === "POST" && posts.push(request.url().split("/").at(-1));
    suite.tab.page.on("request", note);
    await act();
    // The page's requests are reported in order, so none is missed once this one is.
    await Promise.all([
      suite.tab.page.waitForRequest("**/healthz"),
      suite.tab.page.evaluate(() => void fetch("/healthz")),
    ]);
    suite.tab.page.off("request", note);
    return posts;
  }

  it("doesn't undo Cancel or Retry with a second click or key, even after the page has answered the first", async () => {
    const { tab } = suite;
    id = await worker.submit({ project: "p", sm: "86", ref: "main" });
    await tab.visitLive(`/runs/${id}`);
    for (const [name, headline] of [
      ["Cancel", /^Cancelled/],
      ["Retry", /^Queued/],
    ]) {
      const { x, y } = await button(name).boundingBox();
      const posts = await postsDuring(async () => {
        await tab.page.mouse.click(x + 20, y + 10);
        await tab.headline(headline);
        await tab.page.mouse.click(x + 20, y + 10);
        await tab.page.keyboard.press("Enter");
      });
      assert.deepEqual(posts, [name.toLowerCase()]);
    }
    await tab.audit("run-queued");
  });

  it("makes one worker token for a double click", async () => {
    const { tab } = suite;
    await tab.visitLive("/farm");
    const posts = await postsDuring(async () => {
      await button("Fill in a new token").click();
      await tab.page.getByText("This token is shown only now").waitFor();
      await tab.page.mouse.down({ clickCount: 2 });
      await tab.page.mouse.up({ clickCount: 2 });
    });
    assert.deepEqual(posts, ["worker-tokens"]);
  });

  it("keeps Export's menu open through an update, and closes it on Escape or a click elsewhere", async () => {
    const { tab } = suite;
    await tab.visitLive(`/runs/${id}`);
    const [opener, item] = [tab.page.getByText("Export"), tab.page.getByRole("link", { name: "SARIF" })];
    await opener.click();
    await item.focus();
    await worker.answer(1, () => ({ status: "pass" }));
    await tab.headline(/^Pass/);
    assert.equal(await item.isVisible(), true);
    await tab.page.keyboard.press("Escape");
    assert.equal(await item.isVisible(), false);
    await tab.page.keyboard.press("Enter");
    assert.equal(await item.isVisible(), true, "the focus went back to the button");
    await tab.page.getByRole("heading", { level: 1 }).click();
    assert.equal(await item.isVisible(), false);
  });

  it("saves only what was changed in a stale Settings tab", async () => {
    const { tab, farm } = suite;
    const setPublic = (value) => farm.api("/projects/p", { method: "PATCH", body: { public: value } });
    await setPublic(true);
    await tab.visitLive("/projects/p/settings");
    // A hidden tab gets no updates.
    await tab.page.evaluate(() => Object.defineProperty(document, "hidden", { value: true, configurable: true }));
    await setPublic(false);
    await tab.page.getByRole("textbox", { name: "Default branch" }).fill("develop");
    await tab.click("button", "Save");
    await tab.page.getByRole("status").getByText("Saved").waitFor();
    const { public: isPublic, default_branch } = await farm.api("/projects/p");
    assert.deepEqual([isPublic, default_branch], [false, "develop"]);
    assert.equal(await tab.page.getByLabel("Public").isChecked(), false);
    await tab.audit("settings-saved");
  });

  it("shows others' changes in Settings, also in a field that was used before", async () => {
    const { tab, farm } = suite;
    await tab.visitLive("/projects/p/settings");
    await tab.page.getByLabel("Public").check();
    await tab.click("button", "Save");
    await tab.page.getByText("Saved").waitFor();
    await tab.page.getByRole("textbox", { name: "Default branch" }).fill("half typ");
    assert.equal(await tab.page.getByText("Saved").count(), 0);
    await farm.api("/projects/p", { method: "PATCH", body: { public: false } });
    await tab.page.getByText("This project is private").waitFor();
    assert.equal(await tab.page.getByLabel("Public").isChecked(), false);
    assert.equal(await tab.page.getByRole("textbox", { name: "Default branch" }).inputValue(), "half typ");
  });

  it("fetches the badge again when a run or the default branch changes it", async () => {
    const { tab } = suite;
    async function badgeSays(text, cause) {
      const isIt = async (response) => response.url().includes("badge.svg") && (await response.text()).includes(text);
      await Promise.all([tab.page.waitForResponse(isIt), cause()]);
    }
    await tab.visitLive("/projects/p/settings");
    await badgeSays("failing", async () => {
      await worker.submit({ project: "p", sm: "86", ref: "develop" });
      await worker.answer(1, () => ({ status: "fail" }));
    });
    await tab.page.getByRole("textbox", { name: "Default branch" }).fill("main");
    await badgeSays("passing", () => tab.click("button", "Save"));
  });

  it("takes a chosen file back", async () => {
    const { tab } = suite;
    await tab.visit("/explain");
    await tab.page
      .getByLabel("Or choose a file")
      .setInputFiles({ name: "a.log", mimeType: "text/plain", buffer: Buffer.from("x") });
    await tab.audit("file-chosen");
    await tab.click("button", "Remove the file");
    await tab.page.getByLabel("Paste the log").fill("nvcc fatal   : Unsupported gpu architecture 'compute_30'\n");
    await tab.click("button", "Explain");
    await tab.section("Findings").getByText("unsupported-arch").waitFor();
    assert.equal(await button("Remove the file").count(), 0);
  });

  it("shows “Failing since” on a phone, however many runs there are", async () => {
    const { tab } = suite;
    for (let count = 0; count < 12; count++) {
      await worker.submit({ project: "long", sm: "86", ref: "main", commit: `${count}abcdef0` });
      await worker.answer(1, () => ({ status: "fail" }));
    }
    await tab.visitLive("/projects/long");
    await tab.audit("history-long");
    await tab.page.setViewportSize(PHONE);
    const plot = tab.section("Builds over time");
    for (const part of [plot.getByText("Failing since"), plot.getByRole("link", { name: /^Run \d+ 0abcdef/ })]) {
      const { x, width } = await part.boundingBox();
      assert.ok(x >= 0 && x + width <= PHONE.width, `it spans ${x} to ${x + width}`);
    }
    await tab.page.setViewportSize(DESKTOP);
  });

  it("offers to bisect the commits between a pass and a failure", async () => {
    for (const [commit, status] of Object.entries({ aaa: "pass", ccc: "fail" })) {
      await worker.submit({ project: "gap", sm: "86", ref: "main", commit, parent: "bbb" });
      await worker.answer(1, () => ({ status }));
    }
    await suite.tab.visit("/projects/gap");
    const offer = suite.tab.section("Find the commit");
    await offer.getByText(/cufarm bisect \. --good aaa --bad ccc --toolkit 12\.9 .*--sm 86 .*--project gap$/).waitFor();
    await suite.tab.audit("history-bisect");
  });

  it("goes back, and reloads, to where the page was scrolled", async () => {
    const { page } = suite.tab;
    await page.setViewportSize(PHONE);
    await suite.tab.visitLive("/projects/long");
    const link = suite.tab.section("Runs").getByRole("link").last();
    await link.scrollIntoViewIfNeeded();
    const top = await page.evaluate(() => scrollY);
    assert.ok(top > 300);
    await link.click();
    await suite.tab.headline(/^Fail/);
    for (const move of [() => page.goBack(), () => page.reload()]) {
      await move();
      await link.waitFor();
      await until("the old position", async () => (await page.evaluate(() => scrollY)) === top);
    }
  });
});
