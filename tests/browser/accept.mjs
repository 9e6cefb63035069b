// Accepts a finding while rows arrive, and takes it back: accept.mjs URL WRITER
// It runs in the store's folder, with $BENCH. The server is private, and has one open finding, to which more.csv adds a row.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { inBrowser, moving } from "./browser.mjs";

const [url, writer] = process.argv.slice(2);
const bench = (...words) => execFileSync(process.env.BENCH, words).toString();
await inBrowser(url, { httpCredentials: { username: "me", password: writer }, mayBeRefused: true }, async (page) => {
  await page.evaluate(() => {
    const plain = fetch;
    window.writes = 0;
    window.fetch = (address, options) => {
      window.writes += options?.method === "POST" ? 1 : 0;
      return plain(address, options);
    };
  });
  const [accept, note] = [page.getByRole("button", { name: "Accept", exact: true }), page.getByLabel("Reason")];
  const told = (words) => page.getByRole("alert").getByText(words).waitFor();
  await moving(page, () => page.locator("#open a").click());
  await accept.click();
  await told("Give the reason");

  await note.pressSequentially("5% is fine");
  bench("import", "more.csv");
  await page.getByRole("row").filter({ hasText: "+300%" }).waitFor();
  assert.equal(await note.inputValue(), "5% is fine", "a refresh keeps what was typed");
  await accept.click();
  await told("Nothing was accepted");
  assert.match(bench("findings"), /1 open finding/);

  await page.locator("main[aria-busy=false]").waitFor();
  await note.fill("both are fine");
  await accept.dblclick();
  await page.locator("#state").getByText("accepted").waitFor();
  assert.match(await page.locator("#acceptor").innerText(), /by writer on \d{4}-\d\d-\d\d/);
  assert.equal(await page.evaluate(() => window.writes), 2);

  await page.getByRole("button", { name: "Undo the acceptance" }).click();
  await page.locator("#state").getByText("open").waitFor();
  assert.match(bench("findings"), /1 open finding/);
});
