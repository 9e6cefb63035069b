// Prints what some views of a dashboard say, as JSON: read.mjs URL HASH...
import { inBrowser, visit } from "./browser.mjs";

const [url, ...hashes] = process.argv.slice(2);
await inBrowser(url, {}, async (page) => {
  const views = [];
  for (const hash of hashes) {
    await visit(page, hash);
    const view = await page.evaluate(() => {
      const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
      for (const button of all("button.more", (node) => node)) while (!button.hidden) button.click();
      return {
        text: document.querySelector("main").innerText,
        verdict: document.querySelector("#verdict")?.innerText,
        open: all("#open li", (item) => item.dataset.id),
        findings: all(".findings li", (item) => item.dataset.id),
        rows: all("tbody tr", (row) => [...row.cells].map((cell) => (cell.querySelector("a") ?? cell).innerText)),
        sparks: all(".grid polyline", (line) => [...line.points].map((point) => Math.round(100 - point.y))),
        worst: document.querySelector("#open strong")?.innerText,
        lines: all(".line.named a", (link) => link.innerText),
        choices: all("select", (select) => select.id),
        elements: document.querySelectorAll("main *").length,
        case: document.querySelector("#choose-case")?.value,
      };
    });
    if (await page.locator("iframe").count())
      view.frames = await page.frameLocator("iframe").first().locator(".frame > button").allInnerTexts();
    if (await page.locator(".percentiles").count()) await page.locator(".percentiles canvas").first().waitFor();
    views.push(view);
  }
  console.log(JSON.stringify(views));
});
