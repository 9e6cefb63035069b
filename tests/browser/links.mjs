// Zooms a series with the mouse, and opens each address in the other browser: links.mjs URL SERIES_ID
// The series has at least twelve commits.
import assert from "node:assert/strict";
import { inBrowser, settled, visit } from "./browser.mjs";

const [url, id] = process.argv.slice(2);
const whole = `#/series/${id}`;
const drawn = (page) => page.waitForFunction("charts.length === 1 && charts[0].getSelection() >= 0");
const viewOf = (page) =>
  page.evaluate(`({
    x: charts[0].xAxisRange(),
    y: charts[0].isZoomed("y") ? charts[0].yAxisRange() : "fitted",
    selected: charts[0].getSelection(),
    readout: document.querySelector(".readout").textContent,
  })`);

const views = new Map();
await inBrowser(url, {}, async (page) => {
  // From one place to another, each as a commit's number and a share of the height.
  async function drag(from, to, key) {
    const box = await page.locator(".chart").boundingBox();
    const pixels = async ([x, y]) => [
      box.x + (await page.evaluate(`charts[0].toDomXCoord(${x})`)),
      box.y + y * box.height,
    ];
    const [start, end, old] = [await pixels(from), await pixels(to), await viewOf(page)];
    await page.mouse.move(...start);
    if (key) await page.keyboard.down(key);
    await page.mouse.down();
    await page.mouse.move(...end, { steps: 5 });
    await page.mouse.up();
    if (key) await page.keyboard.up(key);
    await page.mouse.move(0, 0);
    await page.waitForTimeout(400); // the address follows the pointer a moment later
    const view = await viewOf(page);
    assert.notDeepEqual([view.x, view.y], [old.x, old.y]);
    views.set(await page.evaluate(() => location.hash), view);
    return view;
  }
  const afresh = async () => {
    await visit(page, "#/");
    await visit(page, whole);
    await drawn(page);
  };
  await afresh();
  assert.deepEqual((await drag([4.6, 0.5], [5.4, 0.5])).x, [4.5, 5.5], "one commit, with room on both sides");
  await afresh();
  assert.deepEqual((await drag([1.6, 0.5], [7.4, 0.5])).x, [1.5, 7.5]);
  assert.deepEqual((await drag([6, 0.5], [4, 0.5], "Shift")).x, [3.5, 9.5]);
  assert.notEqual((await drag([6.5, 0.3], [6.5, 0.7])).y, "fitted");
  await page.locator(".chart").press("ArrowLeft");
  views.set(await page.evaluate(() => location.hash), await viewOf(page));
  assert.equal(views.size, 5);
});

await inBrowser(url, { browser: "firefox" }, async (page) => {
  for (const [hash, view] of views) {
    await visit(page, hash);
    await page.reload();
    await settled(page);
    await drawn(page);
    assert.deepEqual(await viewOf(page), view, hash);
  }
});
