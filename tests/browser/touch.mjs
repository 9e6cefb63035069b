// Uses the first series of a dashboard with a finger: touch.mjs URL
import assert from "node:assert/strict";
import { inBrowser, moving, zoomOf } from "./browser.mjs";

const phone = { viewport: { width: 390, height: 500 }, hasTouch: true, isMobile: true };
await inBrowser(process.argv[2], phone, async (page) => {
  await moving(page, () => page.locator(".grid a").first().tap());
  await page.locator(".chart canvas").first().waitFor();
  const box = await page.locator(".chart").boundingBox();
  const [x, y] = [box.x + box.width * 0.4, box.y + 100];
  const [zoom, before] = [await zoomOf(page), await page.locator(".readout").innerText()];
  await page.touchscreen.tap(x, y);
  await page.waitForFunction((old) => document.querySelector(".readout").innerText !== old, before);
  assert.equal(await zoomOf(page), zoom);

  const session = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) => session.send("Input.dispatchTouchEvent", { type, touchPoints });
  await touch("touchStart", { x, y });
  for (let moved = 20; moved <= 160; moved += 20) await touch("touchMove", { x, y: y - moved });
  await touch("touchEnd");
  await page.waitForFunction(() => scrollY > 50);
  assert.equal(await zoomOf(page), zoom);
});
