// Keeps a tab open on a private server while others work: team.mjs URL READER WRITER
// It runs in the store's folder, with $BENCH. The project "m" has one open finding, and a.csv has another project.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { inBrowser, moving, visit } from "./browser.mjs";

const [url, reader, writer] = process.argv.slice(2);
const bench = (...words) => execFileSync(process.env.BENCH, words).toString();
await inBrowser(url, { httpCredentials: { username: "me", password: reader }, mayBeRefused: true }, async (page) => {
  bench("import", "a.csv");
  await moving(page, () => page.locator(".grid a").last().click());
  assert.match(await page.locator("tbody").innerText(), /\bm7\b/);
  await moving(page, () => page.getByRole("link", { name: "Findings" }).click());
  await page.getByRole("heading", { name: "a, m" }).waitFor();

  await moving(page, () => page.getByLabel("project").selectOption("m"));
  await moving(page, () => page.getByRole("link", { name: "Results" }).click());
  assert.doesNotMatch(await page.locator("tbody").innerText(), /\ba\d/);
  await moving(page, () => page.getByRole("link", { name: "Compare" }).first().click());
  assert.equal(await page.locator("h1").innerText(), "m12 against m11");

  await visit(page, "#/?project=m");
  await moving(page, () => page.locator("#open a").click());
  await page.getByLabel("Reason").fill("<b>checksums</b>");
  for (const [token, refusal] of [
    ["", /may only read/],
    ["bench_wrong", /revoked, or is mistyped/],
  ]) {
    await page.getByLabel("Token").fill(token);
    await page.getByRole("button", { name: "Accept" }).click();
    await page.getByRole("alert").getByText(refusal).waitFor();
  }
  await page.getByLabel("Token").fill(writer);
  await page.getByRole("button", { name: "Accept" }).click();
  await page.getByText("accepted: <b>checksums</b>").waitFor();
  assert.match(bench("findings", "--project", "m"), /^no open finding, 1 accepted/);

  bench("token", "revoke", "reader");
  await page.getByRole("status").getByText("this token was revoked").waitFor();
});
