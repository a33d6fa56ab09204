// @module toolrack:async-modules
// Runs the modules that await at their top level, and their importers, in the order that ECMAScript gives them.
import { bind, promiseReader } from '../runtime';

/** What the bundler makes of a module. Its body is the one other member, which is named after its file. */
interface Parts {
  /** Runs the imports that cannot wait, and calls `visit` with each of the others. */
  imports?(visit: (load: Load) => void): void;
}

type Load = () => Promise<void>;

interface Module {
  imports: Parts['imports'];
  run(): Promise<void>;
  state: 'new' | 'visiting' | 'visited';
  /** The lowest place on the stack that its imports lead back to. */
  lowest: number;
  /** The first module of its cycle, which is the last to finish. */
  root?: Module;
  /** Set while it has yet to finish. Of the modules that become ready together, the lowest runs first. */
  turn?: number | undefined;
  waitingFor: number;
  importers: Module[];
  failure?: { error: unknown };
  listeners: (() => void)[];
}

const modules = new WeakMap<Load, Module>();
const readPromise = promiseReader();
let turns = 0;

function settle(module: Module): void {
  module.turn = undefined;
  for (const listener of module.listeners.splice(0)) listener();
}

function fail(module: Module, error: unknown): void {
  if (module.failure) return;
  module.failure = { error };
  settle(module);
  for (const importer of module.importers) fail(importer, error);
}

/** Runs a module's body, and says whether it has finished already. */
function start(module: Module): boolean {
  const running = module.run();
  const [state, result] = readPromise(running);
  if (state === 1) return true;
  running.then(
    () => finish(module),
    (error) => fail(module, error),
  );
  if (state === 2) fail(module, result);
  return false;
}

function finish(first: Module): void {
  const ready = [first];
  for (let module = ready.pop(); module !== undefined; module = ready.pop()) {
    if (module.failure || (module !== first && !start(module))) continue;
    settle(module);
    ready.push(...module.importers.filter((importer) => --importer.waitingFor === 0 && !importer.root?.failure));
    ready.sort((a, b) => (b.turn ?? 0) - (a.turn ?? 0));
  }
}

function visit(module: Module, stack: Module[]): void {
  if (module.state !== 'new') return;
  const place = stack.push(module) - 1;
  module.state = 'visiting';
  module.lowest = place;
  module.imports?.((load) => {
    let imported = modules.get(load) as Module;
    visit(imported, stack);
    if (imported.state === 'visiting') module.lowest = Math.min(module.lowest, imported.lowest);
    else imported = imported.root ?? imported;
    if (imported.failure) throw imported.failure.error;
    if (imported.turn === undefined) return;
    module.waitingFor++;
    imported.importers.push(module);
  });
  if (module.waitingFor > 0) module.run = bind(module.run);
  if (module.waitingFor > 0 || !start(module)) module.turn = turns++;
  if (module.failure) throw module.failure.error;
  if (module.lowest === place) leave(stack.splice(place), module);
}

function leave(cycle: Module[], root?: Module): void {
  for (const member of cycle) Object.assign(member, { state: 'visited', root });
}

async function evaluate(module: Module): Promise<void> {
  // As in Node, an import() starts only after the code that asks for it, so never within a visit.
  await undefined;
  const stack: Module[] = [];
  try {
    visit(module, stack);
  } catch (error) {
    leave(stack);
    for (const member of stack) fail(member, error);
  }
  const root = module.root ?? module;
  if (!root.failure && root.turn !== undefined) await new Promise<void>((resolve) => root.listeners.push(resolve));
  const failure = module.failure ?? root.failure;
  if (failure) throw failure.error;
}

/** Returns the function that loads a module. */
export default function define({ imports, ...body }: Parts): Load {
  const [run] = Object.values<Module['run']>(body);
  const module: Module = { imports, run, state: 'new', lowest: 0, waitingFor: 0, importers: [], listeners: [] };
  const load = (): Promise<void> => evaluate(module);
  modules.set(load, module);
  return load;
}
