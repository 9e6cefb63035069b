// Opens a page in Chromium, or in Firefox if $BROWSER or the options say so, and fails on any error that the page has.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium, firefox } from "playwright-core";

export const isFirefox = process.env.BROWSER === "firefox";

const pathOf = (program) => execSync(`command -v ${program}`).toString().trim();

export async function inBrowser(url, options, use) {
  const { mayBeRefused, browser: name = process.env.BROWSER, ...rest } = options;
  const browser = await (name === "firefox"
    ? firefox.launch({ channel: "moz-firefox", executablePath: pathOf("firefox-esr") })
    : chromium.launch({
        executablePath: pathOf("chromium"),
        args: ["--disable-background-networking", "--disable-component-update"],
      }));
  const complaints = [];
  try {
    const page = await browser.newPage({ viewport: { width: 1180, height: 860 }, ignoreHTTPSErrors: true, ...rest });
    page.setDefaultTimeout(Number(process.env.BROWSER_TIMEOUT ?? 120000));
    page.on("console", (message) => !mayBeRefused && message.type() === "error" && complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.stack));
    page.on("request", (request) => {
      const isOwn =
        decodeURI(request.url()).startsWith(url.replace(/index\.html$/, "")) || request.url().startsWith("data:");
      if (!isOwn) complaints.push(`asked for ${request.url()}`);
    });
    await page.goto(url);
    await settled(page);
    await use(page);
    assert.deepEqual(complaints, []);
  } finally {
    for (const complaint of complaints) console.error(complaint);
    await browser.close();
  }
}

// The address without the selected point, which follows the pointer and the keys.
export const zoomOf = (page) => page.evaluate(() => location.hash.replace(/[?&]at=[^&]*/, ""));

export const settled = (page) => page.locator("main[aria-busy=false]").waitFor();

// Does something that leads to another view, and waits until that is drawn.
export async function moving(page, act) {
  await page.evaluate(() => document.querySelector("main > *").setAttribute("data-old", ""));
  await act();
  await page.locator("main > :not([data-old])").waitFor();
}

export async function visit(page, hash) {
  if ((await page.evaluate(() => location.hash)) !== hash)
    await moving(page, () => page.evaluate((to) => location.assign(to), hash));
}
