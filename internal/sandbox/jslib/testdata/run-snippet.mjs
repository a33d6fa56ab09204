// Prints what each export of a snippet returns under Node, each run in an empty folder of its own.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const [snippet, scratch] = process.argv.slice(2);
const results = {};
for (const [name, run] of Object.entries(await import(pathToFileURL(snippet)))) {
  process.chdir(mkdtempSync(join(scratch, 'run-')));
  results[name] = JSON.stringify((await run()) ?? null);
}
writeFileSync(join(scratch, 'results.json'), JSON.stringify(results));
process.exit(0);
