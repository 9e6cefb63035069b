// Spells the [value, unit] pairs of standard input as the pages do.
import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";

const amount = runInNewContext(`${readFileSync(new URL("../../web/format.js", import.meta.url))}; amount`);
console.log(JSON.stringify(JSON.parse(readFileSync(0)).map(([value, unit]) => amount(value, unit))));
