// Prints what each use of a package gives, as JSON text by name.
import { readdirSync } from 'node:fs';

const results = {};
for (const file of readdirSync('uses')) {
  const { default: use } = await import(`./uses/${file}`);
  results[file.replace(/\.js$/, '')] = JSON.stringify(await use(process.argv[2]));
}
console.log(JSON.stringify(results));
