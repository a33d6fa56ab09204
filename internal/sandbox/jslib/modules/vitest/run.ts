// Runs a test file as a series of calls from the host, one for each test, so that each has a call's limits to itself.
import type { ExpectStatic } from '@vitest/expect';
import { type File, startTests, type Task, type Test, type VitestRunner } from '@vitest/runner';
import { getTasks, getTests } from '@vitest/runner/utils';
import { processError } from '@vitest/utils/error';
import { setSafeTimers } from '@vitest/utils/timers';
import {
  require as builtin,
  type Call,
  Clock,
  currentFrame,
  type Fixed,
  type Frame,
  lazy,
  request,
  requestSync,
  runIn,
  timers,
} from '../../runtime';
import { checkCount, createExpect, expect, resetCount } from './expect';
import { timeouts } from './vi';

/** What the host wants of the file. */
interface Plan {
  pattern: string;
  /** The tests and suites that an earlier worker has dealt with. */
  done: string[];
}

interface Thrown {
  name?: unknown;
  message?: unknown;
  stack?: unknown;
  diff?: unknown;
  toolStack?: unknown;
  cause?: Thrown;
}

const { stringify } = JSON;
const ownerKey = {};
const tasks = new Map<string, Task>();
let call: Call | undefined;
let resume: (() => void) | undefined;
let running = 0;

/** Work in such a frame belongs to whichever call is the latest, so a timer from `beforeAll` keeps working. */
function frameOf(task?: Task): Frame {
  return {
    get call() {
      return call;
    },
    stores: new Map(task && [[ownerKey, task]]),
  };
}

/** Asks something of the host, on behalf of the test or suite that is running. */
export async function askHost<T>(path: string, question: object): Promise<T> {
  if (call === undefined) throw new Error('toolrack/test works only in a test. To run the tests: toolrack test');
  const owner = currentFrame().stores?.get(ownerKey) as Task | undefined;
  const body = stringify({ ...question, id: owner?.id });
  return (await runIn(frameOf(), () => request<T>('service.call', { path }, body))).value;
}

/** The host has heard when this returns, so it knows what was running if the worker is stopped. */
function tell<T = null>(path: 'list' | 'begin' | 'end' | 'uncaught', news: object): T {
  return runIn(frameOf(), () => requestSync<T>('service.call', { path }, stringify(news))).value;
}

function runsAlone(task: Task): boolean {
  return !task.concurrent && (task.suite === undefined || runsAlone(task.suite));
}

function failureOf(error: Thrown): object {
  const text = (value: unknown): string => (typeof value === 'string' ? value : '');
  let message = text(error.message) || stringify(error);
  if (text(error.name) !== '') message = `${error.name}: ${message}`;
  for (let cause = error.cause, depth = 0; cause && depth < 8; cause = cause.cause, depth++) {
    if (!message.includes(text(cause.message))) message += `\nCaused by: ${cause.message}`;
  }
  // Vitest's own advice names a setting of its configuration file, which is not read.
  message = message.replace(/ or configure it globally with "\w+"/, '');
  return { message, stack: text(error.stack), diff: text(error.diff), toolStack: text(error.toolStack) };
}

function namesOf(task: Task): string[] {
  return task === task.file ? [] : [...(task.suite ? namesOf(task.suite) : []), task.name];
}

function list(file: File, done: Set<string>): void {
  for (const task of getTasks(file)) tasks.set(task.id, task);
  const entries = [...tasks.values()].map((task) => ({
    id: task.id,
    names: namesOf(task),
    suite: task.type === 'suite',
    todo: task.mode === 'todo',
  }));
  tell('list', { entries });
  if (done.size === 0) return;
  // Children come before their suite, whose hooks are not to run again for nothing.
  for (const task of [...tasks.values()].reverse()) {
    const spent = task.type === 'suite' && getTests(task).every((test) => test.mode !== 'run');
    if (done.has(task.id) || spent) task.mode = 'skip';
  }
}

/** Ends the host's call, and waits for its next. */
function pause(): Promise<void> {
  return new Promise((resolve) => {
    resume = resolve;
    call?.succeed('', 'true');
  });
}

let paused = Promise.resolve();

async function watch(task: Task, work: () => unknown): Promise<void> {
  if (task.mode !== 'run') return void (await work());
  const isTest = task.type === 'test';
  // Concurrent tests share the call of the first.
  if (isTest && running++ === 0) paused = pause();
  await paused;
  const fixed = tell<Fixed | null>('begin', { id: task.id, alone: runsAlone(task) });
  if (fixed && call) call.clock = new Clock(fixed);
  await runIn(frameOf(task), work);
  // A rejection that nobody handles shows only when the turn is over.
  await new Promise((resolve) => timers.setImmediate(resolve as () => void));
  if (isTest) running--;
  if (fixed && call) {
    call.clock?.report(call.id);
    call.clock = undefined;
  }
  const { state, errors = [] } = task.result ?? {};
  tell('end', { id: task.id, state, failures: state === 'fail' ? errors.map(failureOf) : [] });
}

const ownExpects = new WeakMap<object, ExpectStatic>();

function countersOf(test: Test): ExpectStatic[] {
  const own = ownExpects.get(test.context);
  return own ? [own, expect] : [expect];
}

function runnerOf(plan: Plan, load: () => Promise<void>): VitestRunner {
  let file: File;
  const config = {
    ...{ root: '/', name: undefined, setupFiles: [], passWithNoTests: false, allowOnly: true },
    ...{ maxConcurrency: 5, retry: 0, chaiConfig: undefined, includeTaskLocation: false },
    ...{ tags: [], tagsFilter: undefined, strictTags: false },
    sequence: { seed: 0, hooks: 'stack' as const, setupFiles: 'list' as const },
    testNamePattern: plan.pattern ? new RegExp(plan.pattern) : undefined,
    diffOptions: { expand: false, contextLines: 5 },
  };
  return {
    config: Object.assign(timeouts, config),
    importFile: load,
    onCollected([collected]) {
      file = collected;
      list(file, new Set(plan.done));
    },
    // The one hook that stands around the whole of a test or suite, however it ends.
    trace: ((name: string, attributes: Record<string, string>, work: () => unknown) => {
      if (typeof attributes === 'function') return (attributes as () => unknown)();
      if (name === 'run.spec') return watch(file, work);
      const task = tasks.get(attributes['vitest.test.id'] ?? attributes['vitest.suite.id']);
      return task ? watch(task, work) : work();
    }) as VitestRunner['trace'],
    extendTaskContext(context) {
      const make = (): unknown => ownExpects.set(context, createExpect(context.task)).get(context);
      lazy(context, 'expect', make);
      return context;
    },
    onBeforeTryTask(test) {
      for (const counter of countersOf(test)) resetCount(counter, test);
    },
    onAfterTryTask(test) {
      for (const counter of countersOf(test)) checkCount(counter, counter.getState().assertionCalls);
    },
  };
}

async function runFile(file: string, plan: Plan, load: () => Promise<void>): Promise<void> {
  setSafeTimers();
  // The matchers' own frames would use up the usual ten.
  Error.stackTraceLimit = 100;
  Object.assign(globalThis, builtin('vitest'));
  for (const event of ['uncaughtException', 'unhandledRejection']) {
    process.on(event, (error) => {
      // A test that listens for such errors expects them.
      if (process.listenerCount(event) === 1) tell('uncaught', { failures: [failureOf(processError(error))] });
    });
  }
  await startTests([`/${file}`], runnerOf(plan, load));
}

/** Takes the host's next call. Its result says whether more of the file is left. */
export function step(next: Call, input: string, load: () => Promise<void>): void {
  call = next;
  if (resume !== undefined) {
    resume();
    return;
  }
  runIn(frameOf(), () => runFile(next.head.target, JSON.parse(input), load)).then(
    () => call?.succeed('', 'false'),
    (error) => call?.fail(error),
  );
}
