// A tool that says which exports of a built-in module work, and which only throw.
import { createRequire } from 'node:module';
import { defineTool } from 'toolrack';

const load = createRequire(import.meta.url);

/** Calling just anything could have effects, so only what has the name of a stand-in is tried. */
function refuses(value) {
  if (typeof value !== 'function' || !['unavailable', 'Server'].includes(value.name)) return false;
  try {
    value();
    return false;
  } catch (error) {
    return error.code === 'ERR_NOT_SUPPORTED';
  }
}

export default defineTool({
  description: 'Surveys a module.',
  execute({ name }) {
    const module = name === 'bun' ? Bun : load(name);
    const names = Object.keys(module)
      .filter((key) => !/^(_|(?!URL|ECDH)[A-Z\d_]{3,}$)/.test(key))
      .sort();
    // A function with a callback is made from its twin that returns a promise.
    const throws = names.filter((key) => refuses(module[key]) || refuses(module.promises?.[key]));
    return { works: names.filter((key) => !throws.includes(key)), throws };
  },
});
