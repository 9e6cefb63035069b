// Watches a flame graph arrive, and the server go and come back: flame.mjs URL FINDING ARTIFACT
// It runs in the store's folder, with $BENCH. The artifact is in the file "late" there, and more.csv has more results.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { renameSync } from "node:fs";
import { inBrowser, visit } from "./browser.mjs";

const [url, id, artifact] = process.argv.slice(2);
await inBrowser(url, { colorScheme: "dark", mayBeRefused: true }, async (page) => {
  await visit(page, `#/finding/${id}`);
  await page.getByText("has not been uploaded yet").waitFor();
  renameSync("late", `.bench/${artifact}`);
  const graph = page.frameLocator("iframe");
  await graph.getByRole("button", { name: "parse" }).first().click();
  const paper = await graph.locator("body").evaluate((body) => getComputedStyle(body).backgroundColor);
  assert.ok(Number(paper.match(/\d+/)[0]) < 64, `${paper} is not dark`);
  const height = await graph.locator("body").evaluate((body) => body.offsetHeight);
  await page.waitForFunction((most) => document.querySelector("iframe").offsetHeight < most, height + 10);

  await page.waitForFunction("[...flameViews.values()][0].zoom >= 0");
  await page.evaluate(() => document.querySelector("main > *").setAttribute("data-old", ""));
  execFileSync(process.env.BENCH, ["import", "more.csv"]);
  await page.locator("main > :not([data-old])").waitFor();
  await graph.locator(".zoomed > button", { hasText: "parse" }).waitFor();

  await page.context().setOffline(true);
  await page.getByRole("link", { name: "Results" }).click();
  await page.getByRole("alert").getByText("does not answer").waitFor();
  await page.context().setOffline(false);
  await page.locator("tbody tr").first().waitFor();
});
