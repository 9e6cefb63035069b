// Picks a variant, and then another project: choose.mjs URL PROJECT VARIANT OTHER_PROJECT. It prints the last page.
import { inBrowser, moving } from "./browser.mjs";

const [url, project, variant, other] = process.argv.slice(2);
await inBrowser(url, {}, async (page) => {
  for (const [field, value] of [
    ["project", project],
    ["variant", variant],
    ["project", other],
  ])
    await moving(page, () => page.locator(`#choose-${field}`).selectOption(value));
  console.log(await page.locator("main").innerText());
});
