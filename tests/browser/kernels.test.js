import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { SOURCE_DIR } from "./support/farm.js";
import { Repository } from "./support/repository.js";
import { useFarm } from "./support/suite.js";

const SOURCE = readFileSync(join(SOURCE_DIR, "tests/kernels/project/kernels.cu"), "utf8");

describe("a run's kernels", () => {
  const suite = useFarm(async (farm) => {
    await farm.startWorker();
    const repository = new Repository(farm, "mixer");
    for (const count of [8, 72]) {
      repository.commit({ "kernels.cu": SOURCE.replace("mix<72>(p)", `mix<${count}>(p /* <b> */)`) });
      const matrix = ["--toolkit", count === 8 ? "12.9" : "12.9,13.0", "--sm", "75,90"];
      farm.cufarm(["submit", repository.path, "--server", farm.url, ...matrix, "--wait"]);
    }
  });
  const names = () => suite.tab.section("Figures").locator("tbody th code").allTextContents();

  it("are in a table that sorts and filters", async () => {
    const { tab } = suite;
    await tab.visit("/runs/2");
    await tab.click("link", "Kernels");
    await tab.section("Worse on CUDA 13.0 than on 12.9").waitFor();
    assert.deepEqual((await names()).slice(0, 2), ["spilling", "void wide<64>(float*)"]);
    await tab.audit("kernels");
    await tab.redrawn(() => tab.click("link", "Largest block"));
    assert.equal((await names())[0], "calling(float*, int)");
    await tab.page.getByLabel("Name or file").fill("TILED");
    await tab.page.getByRole("combobox", { name: "SM" }).selectOption("90");
    await tab.click("button", "Filter");
    await tab.page.getByText("the worst figures of 2 cells").waitFor();
    assert.deepEqual(await names(), ["(anonymous namespace)::tiled(float*)"]);
  });

  it("show in Compare, and lead to a kernel's figures, its plot and the diff of its code", async () => {
    const { tab } = suite;
    await tab.visit("/compare?base=1&run=2");
    const worse = tab.section("Kernels that got worse");
    assert.equal(await worse.getByText(/^Spills \d+ bytes \(was 0\)/).count(), 2);
    await tab.audit("compare-kernels");
    await worse.getByRole("link", { name: "spilling" }).first().click();
    await tab.headline(/^spilling$/);
    assert.equal(await tab.section("Across SMs and toolkits").locator("tbody tr").count(), 4);
    await tab.page.getByRole("img", { name: /^Spills, oldest first: 0, [1-9]/ }).waitFor();

    await tab.click("button", "Compile its code");
    const diff = await tab.section("What changed in the SASS").textContent();
    assert.match(diff, /^\+ +STL/m);
    assert.doesNotMatch(diff, /\/\*[\da-f]{4}\*\/|\.L_x_/);
    assert.match(await tab.section("PTX").textContent(), /^ +\.visible \.entry kernel\(/);
    await tab.section("kernels.cu").getByText("p /* <b> */").hover();
    await tab.section("SASS").locator(".marked").first().waitFor();
    await tab.audit("kernel");
  });

  it("have no difference in their code that is by chance", async () => {
    const { tab } = suite;
    await tab.visit("/runs/2/kernels?q=tiled&toolkit=12.9");
    await tab.click("link", "(anonymous namespace)::tiled(float*)");
    await tab.page.getByLabel("Compare with").selectOption({ index: 4 });
    await tab.page.waitForURL(/base=1/);
    await tab.click("button", "Compile its code");
    await tab.section("PTX").waitFor();
    await tab.page.getByText("Nothing.", { exact: true }).nth(1).waitFor();
    assert.doesNotMatch(await tab.section("PTX").textContent(), /_cu_/);
  });
});
