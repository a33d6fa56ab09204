// @globals performance Performance PerformanceEntry PerformanceMark PerformanceMeasure
// @globals PerformanceObserver PerformanceObserverEntryList
import { checkCallback, timeOrigin, timers, uptime } from '../runtime';
import { defineInterfaces, needArguments } from './idl/conventions';

type Moment = string | number;

export class PerformanceEntry {
  constructor(
    readonly name: string,
    readonly entryType: string,
    readonly startTime: number,
    readonly duration: number,
    readonly detail: unknown,
  ) {
    this.detail = detail == null ? null : structuredClone(detail);
  }

  toJSON(): object {
    return { ...this };
  }
}

export class PerformanceMark extends PerformanceEntry {
  constructor(name: string, options?: PerformanceMarkOptions) {
    super(`${name}`, 'mark', options?.startTime ?? uptime(), 0, options?.detail);
  }
}

export class PerformanceMeasure extends PerformanceEntry {}

export class PerformanceObserverEntryList {
  readonly #entries: () => PerformanceEntry[];

  constructor(entries: () => PerformanceEntry[]) {
    this.#entries = entries;
  }

  getEntries(): PerformanceEntry[] {
    return this.#entries().toSorted((a, b) => a.startTime - b.startTime);
  }

  getEntriesByType(type: string): PerformanceEntry[] {
    return this.getEntries().filter((entry) => entry.entryType === type);
  }

  getEntriesByName(name: string, type?: string): PerformanceEntry[] {
    return (type === undefined ? this.getEntries() : this.getEntriesByType(type)).filter(
      (entry) => entry.name === name,
    );
  }
}

let timeline: PerformanceEntry[] = [];
const latestMarks = new Map<string, number>();
const observers = new Set<(entry: PerformanceEntry) => void>();

function record<Entry extends PerformanceEntry>(entry: Entry): Entry {
  timeline.push(entry);
  for (const observer of observers) observer(entry);
  return entry;
}

function clear(type: string, name?: string): void {
  timeline = timeline.filter((entry) => entry.entryType !== type || (name !== undefined && entry.name !== name));
}

function timeOf(moment: Moment | undefined): number | undefined {
  const time = typeof moment === 'string' ? latestMarks.get(moment) : moment;
  if (time !== undefined || moment === undefined) return time;
  throw new DOMException(`The "${moment}" performance mark has not been set`, 'SyntaxError');
}

type ObserverCallback = (list: PerformanceObserverEntryList, observer: PerformanceObserver) => void;

export class PerformanceObserver {
  static readonly supportedEntryTypes = ['mark', 'measure'];
  readonly #callback: ObserverCallback;
  readonly #records: PerformanceEntry[] = [];
  #types: string[] = [];

  constructor(callback: ObserverCallback) {
    checkCallback(callback);
    this.#callback = callback;
  }

  readonly #notice = (entry: PerformanceEntry): void => {
    if (!this.#types.includes(entry.entryType) || this.#records.push(entry) > 1) return;
    timers.setImmediate(() => {
      const records = this.takeRecords();
      if (records.length > 0) this.#callback(new PerformanceObserverEntryList(() => records), this);
    });
  };

  observe({ entryTypes, type = '', buffered }: PerformanceObserverInit): void {
    this.#types = entryTypes ?? [...this.#types, type];
    observers.add(this.#notice);
    if (buffered) for (const entry of performance.getEntriesByType(type)) this.#notice(entry);
  }

  takeRecords(): PerformanceEntry[] {
    return this.#records.splice(0);
  }

  disconnect(): void {
    observers.delete(this.#notice);
    this.#types = [];
    this.takeRecords();
  }
}

export class Performance extends PerformanceObserverEntryList {
  get timeOrigin(): number {
    return timeOrigin;
  }

  now(): number {
    return uptime();
  }

  mark(...args: [name: string, options?: PerformanceMarkOptions]): PerformanceMark {
    needArguments(args, 'name');
    const mark = new PerformanceMark(...args);
    latestMarks.set(mark.name, mark.startTime);
    return record(mark);
  }

  measure(name: string, from?: string | PerformanceMeasureOptions, to?: string): PerformanceMeasure {
    const { start, end = to, duration, detail } = typeof from === 'string' ? ({ start: from } as never) : (from ?? {});
    const first = timeOf(start);
    const last = timeOf(end) ?? (first === undefined || duration === undefined ? uptime() : first + duration);
    const begin = first ?? (duration === undefined ? 0 : last - duration);
    return record(new PerformanceMeasure(`${name}`, 'measure', begin, last - begin, detail));
  }

  clearMarks(name?: string): void {
    if (name === undefined) latestMarks.clear();
    else latestMarks.delete(name);
    clear('mark', name);
  }

  clearMeasures(name?: string): void {
    clear('measure', name);
  }

  /** undici reports each fetch in this way. The timeline keeps no such entries. */
  markResourceTiming(): void {}

  clearResourceTimings(): void {}

  setResourceTimingBufferSize(): void {}

  toJSON(): object {
    return { timeOrigin };
  }
}

defineInterfaces({ Performance, PerformanceEntry, PerformanceMark, PerformanceMeasure });
defineInterfaces({ PerformanceObserver, PerformanceObserverEntryList });
export const performance = new Performance(() => timeline);
