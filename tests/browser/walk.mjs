// Uses a dashboard as a person would: walk.mjs URL CASE METRIC [SCREENSHOT_FOLDER]
// CASE and METRIC name a series that must be in the first finding.
import assert from "node:assert/strict";
import { inBrowser, isFirefox, moving, zoomOf } from "./browser.mjs";

const [url, caseName, metric, pictures] = process.argv.slice(2);
await inBrowser(url, {}, async (page) => {
  // Each view must come back from its URL alone, fit a phone, and show names as text.
  async function inspect(name, selector) {
    for (const [width, colorScheme] of [
      [390, "dark"],
      [1180, "light"],
    ]) {
      await page.setViewportSize({ width, height: 860 });
      if (!isFirefox) await page.emulateMedia({ colorScheme });
      await page.reload();
      await page.locator(selector).first().waitFor();
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} overflows`);
      assert.equal(await page.locator("main img, main script").count(), 0);
      if (pictures) await page.screenshot({ path: `${pictures}/${name}-${width}.png` });
    }
  }
  const follow = (link) => moving(page, () => link.first().press("Enter"));
  const ownRow = () => page.getByRole("row").filter({ hasText: `${metric} ${caseName}` });

  await inspect("front", ".findings li");
  await page.getByRole("searchbox").fill(`${caseName} ${metric}`);
  await page.reload();
  assert.match(await page.locator(".findings li strong").first().innerText(), /[▲▼] [+-]\d/);
  await follow(page.locator(".findings li a"));
  await inspect("finding", "#state");
  const comparison = await ownRow().getByRole("link", { name: "compare" }).first().getAttribute("href");
  await follow(ownRow().getByRole("link"));
  await page.getByRole("heading", { name: metric, exact: true }).waitFor();
  await inspect("series", ".chart canvas");

  const box = await page.locator(".chart").boundingBox();
  const [middle, before] = [box.y + box.height / 2, await page.locator(".readout").innerText()];
  await page.mouse.move(box.x + box.width * 0.3, middle);
  await page.waitForFunction((old) => document.querySelector(".readout").innerText !== old, before);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width * 0.8, middle, { steps: 4 });
  await page.mouse.up();
  await page.waitForFunction(() => /from=.*to=/.test(location.hash));
  const dragged = await zoomOf(page);
  await page.mouse.move(0, 0);
  await page.reload();
  await page.locator(".chart canvas").first().waitFor();
  await page.locator(".chart").press("ArrowLeft");
  assert.equal(await zoomOf(page), dragged, "a shared zoom must stay at the first key");
  await page.locator(".chart").press("+");
  assert.notEqual(await zoomOf(page), dragged);
  await moving(page, () => page.getByLabel("Log scale").click());
  await page.locator(".chart canvas").first().waitFor();
  for (const overlay of await page.getByText("Lay over it:").getByRole("checkbox").all()) {
    await moving(page, () => overlay.click());
    await page.locator(".key").first().waitFor();
  }
  await inspect("zoomed", ".chart canvas");

  await moving(page, () => page.evaluate((to) => location.assign(to), comparison));
  await inspect("compare", ".interval");
  assert.match(await ownRow().first().innerText(), /regressed|suspected/);
  await page.getByRole("button", { name: "Change", exact: true }).click();
  assert.equal(await page.locator("th[aria-sort=descending]").innerText(), "Change ↓");
  const title = await page.locator("h1").innerText();
  await page.getByRole("combobox", { name: "Base" }).fill(title.split(" ")[0]);
  assert.match(await page.getByRole("option").first().innerText(), / · \d{4}-\d\d-\d\d/);
  await moving(page, () => page.keyboard.press("Enter"));
  assert.notEqual(await page.locator("h1").innerText(), title);
  assert.equal(await page.evaluate(() => document.activeElement.id), "pick-base");

  await follow(page.getByRole("link", { name: "Results" }));
  await inspect("results", "tbody tr");
  await follow(page.locator("tbody a"));
  await inspect("result", "tbody tr");
  console.log(await page.locator("main").innerText());

  await page.setViewportSize({ width: 1180, height: 300 });
  const link = page.locator("tbody a").last();
  const name = await link.innerText();
  await link.scrollIntoViewIfNeeded();
  await link.focus();
  const scrolled = await page.evaluate(() => scrollY);
  await moving(page, () => page.keyboard.press("Enter"));
  assert.equal(await page.evaluate(() => document.activeElement.innerText), name);
  const plot = await page.locator("#plot").boundingBox();
  assert.ok(plot.y < 300 && plot.y + plot.height > 0, "the plot of a chosen metric must be in view");
  await moving(page, () => page.evaluate(() => history.back()));
  assert.ok(scrolled > 0 && Math.abs((await page.evaluate(() => scrollY)) - scrolled) < 2, "Back must keep the place");
});
