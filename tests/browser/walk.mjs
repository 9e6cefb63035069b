// Uses a dashboard as a person would: walk.mjs URL CASE METRIC [SCREENSHOT_FOLDER]
// CASE and METRIC name a series that must be among the open regressions.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

const [url, caseName, metric, pictures] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: execSync("command -v chromium").toString().trim(),
  args: ["--disable-background-networking", "--disable-component-update"],
});
const page = await browser.newPage({ viewport: { width: 1180, height: 860 } });
const complaints = [];
page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
page.on("pageerror", (error) => complaints.push(error.stack));
page.on("request", (request) => {
  if (!request.url().startsWith(url.replace(/index\.html$/, ""))) complaints.push(`asked for ${request.url()}`);
});

// Each view must come back from its URL alone, fit a phone, and show names as text.
async function inspect(name, selector) {
  for (const [width, colorScheme] of [
    [390, "dark"],
    [1180, "light"],
  ]) {
    await page.setViewportSize({ width, height: 860 });
    await page.emulateMedia({ colorScheme });
    await page.reload();
    await page.locator(selector).first().waitFor();
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} overflows`);
    assert.equal(await page.locator("main img, main script").count(), 0);
    if (pictures) await page.screenshot({ path: `${pictures}/${name}-${width}.png` });
  }
}

try {
  await page.goto(url);
  await inspect("front", ".concerns li");
  await page.getByRole("searchbox").fill(`${caseName} ${metric}`);
  await page.reload();
  const concern = page.locator(".concerns li").first();
  assert.match(await concern.locator("strong").innerText(), /[▲▼] [+-]\d/);
  const comparison = await concern.getByRole("link", { name: "compare" }).getAttribute("href");
  await concern.getByRole("link").first().press("Enter");
  await page.getByRole("heading", { name: metric, exact: true }).waitFor();
  await inspect("series", ".chart canvas");

  const box = await page.locator(".chart").boundingBox();
  const [middle, before] = [box.y + box.height / 2, await page.locator(".readout").innerText()];
  await page.mouse.move(box.x + box.width * 0.3, middle);
  await page.waitForFunction((old) => document.querySelector(".readout").innerText !== old, before);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width * 0.8, middle, { steps: 4 });
  await page.mouse.up();
  await page.waitForURL(/from=.*to=/);
  const dragged = page.url();
  await page.locator(".chart").press("+");
  await page.waitForURL((now) => now.href !== dragged);
  await page.getByLabel("Log scale").check();
  await page.waitForURL(/log=1/);
  await page.locator(".chart canvas").first().waitFor();
  for (const overlay of await page.getByText("Lay over it:").getByRole("checkbox").all()) {
    await overlay.check();
    await page.locator(".key").first().waitFor();
  }
  await inspect("zoomed", ".chart canvas");

  await page.goto(url + comparison);
  await page.getByRole("heading", { name: "Changes" }).waitFor();
  await inspect("compare", ".interval");
  const row = page.getByRole("row").filter({ hasText: `${metric} ${caseName}` });
  assert.match(await row.first().innerText(), /regressed/);
  await page.getByRole("button", { name: "Change", exact: true }).click();
  assert.equal(await page.locator("th[aria-sort=descending]").innerText(), "Change ↓");
  const [title, bases] = [await page.locator("h1").innerText(), page.locator("#choose-base")];
  await bases.selectOption({ index: (await bases.locator("option").count()) - 1 });
  await page.waitForFunction((old) => document.querySelector("h1").innerText !== old, title);

  await page.getByRole("link", { name: "Results" }).click();
  await inspect("results", "tbody tr");
  await page.locator("tbody a").first().click();
  await page.getByRole("heading", { name: "Metrics" }).waitFor();
  await inspect("result", "tbody tr");
  console.log(await page.locator("main").innerText());
  assert.deepEqual(complaints, []);
} finally {
  for (const complaint of complaints) console.error(complaint);
  await browser.close();
}
