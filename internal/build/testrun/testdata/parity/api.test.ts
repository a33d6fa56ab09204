import { afterAll, afterEach, assert, beforeAll, beforeEach, describe, expect, it, test, vi } from 'vitest';
import { rate } from './lib/rates';

const sleep = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

describe('hooks', () => {
  const order: string[] = [];
  beforeAll(() => void order.push('all'));
  describe('inner', () => {
    beforeEach(() => {
      order.push('before');
      return () => order.push('cleanup');
    });
    afterEach(() => void order.push('after'));
    afterAll(() => void order.push('end'));
    it('passes: first', ({ onTestFinished }) => onTestFinished(() => void order.push('finished')));
  });
  it('passes: in order', () => expect(order).toEqual(['all', 'before', 'after', 'cleanup', 'finished', 'end']));
});

describe('modifiers', () => {
  test.skip('skips: by name', () => expect.unreachable());
  test.todo('skips: unwritten');
  test.skipIf(true)('skips: by a condition', () => expect.unreachable());
  test('skips: from within', ({ skip }) => skip());
  test.fails('passes: by failing', () => expect(1).toBe(2));
  test.fails('fails: by passing', () => {});
  test.each([
    [1, 2, 3],
    [2, 2, 4],
  ])('passes: %i + %i = %i', (a, b, sum) => expect(a + b).toBe(sum));
  test.each([{ word: 'a' }])('passes: $word', ({ word }) => expect(word).toHaveLength(1));
  let tries = 0;
  test('passes: at a second try', { retry: 1 }, () => expect(++tries).toBe(2));
  test('fails: by hanging', () => new Promise(() => {}), 20);
});

describe.concurrent('concurrent', () => {
  let open: (word: string) => void;
  const gate = new Promise((resolve) => {
    open = resolve;
  });
  it('passes: waiting for the next', async ({ expect }) => {
    expect.assertions(1);
    expect(await gate).toBe('open');
  });
  it('passes: opening', () => open('open'));
});

describe('expect', () => {
  test('passes: matchers', async () => {
    expect({ a: [1, { b: new Date(0) }], c: undefined }).toEqual({ a: [expect.any(Number), { b: new Date(0) }] });
    expect(new Map([[1, new Set([2])]])).toStrictEqual(new Map([[1, new Set([2])]]));
    expect(new URL('https://a.example/x')).not.toEqual(new URL('https://a.example/y'));
    expect(Buffer.from('a')).toEqual(Buffer.from('a'));
    expect(() => JSON.parse('{')).toThrow(SyntaxError);
    await expect(Promise.reject(new Error('no way'))).rejects.toThrow(/way/);
    expect([1]).to.deep.equal([1]);
    assert.isAbove(2, 1);
  });
  test('fails: with a diff', () => expect({ a: 1, b: [2] }).toEqual({ a: 1, b: [3] }));
  test('fails: by resolving', () => expect(Promise.resolve(1)).rejects.toThrow());
  test('fails: softly', () => expect.soft(1).toBe(2));
  test('fails: by counting', () => expect.assertions(1));
  test('fails: by throwing text', () => Promise.reject('text'));
  test('passes: polling', async () => {
    let count = 0;
    await expect.poll(() => ++count, { interval: 1 }).toBe(3);
  });
});

describe('vi', () => {
  afterEach(() => void vi.useRealTimers().unstubAllGlobals().unstubAllEnvs().restoreAllMocks());
  test('passes: a stubbed fetch', async () => {
    vi.stubGlobal('fetch', vi.fn().mockResolvedValue(Response.json(7)));
    expect(await rate('NOK')).toBe(7);
  });
  test('passes: a spy on fetch', async () => {
    expect(vi.isMockFunction(fetch)).toBe(false);
    const spy = vi.spyOn(globalThis, 'fetch').mockResolvedValue(Response.json(8));
    expect(await rate('SEK')).toBe(8);
    expect(spy).toHaveBeenCalledWith(expect.stringContaining('SEK'));
  });
  test('passes: a variable', () => {
    vi.stubEnv('PARITY', 'yes');
    expect(process.env.PARITY).toBe('yes');
    vi.unstubAllEnvs();
    expect(process.env.PARITY).toBeUndefined();
  });
  test('passes: fake timers', async () => {
    vi.useFakeTimers({ now: 0 });
    const woke = vi.fn();
    sleep(60_000).then(woke);
    await vi.advanceTimersByTimeAsync(59_999);
    expect([woke.mock.calls.length, vi.getTimerCount()]).toEqual([0, 1]);
    await vi.runAllTimersAsync();
    expect([woke.mock.calls.length, Date.now()]).toEqual([1, 60_000]);
  });
  test('passes: a date with real timers', async () => {
    vi.setSystemTime('2020-02-02');
    await sleep(1);
    expect(new Date().toISOString()).toBe('2020-02-02T00:00:00.000Z');
    expect(new Intl.DateTimeFormat('en-US', { timeZone: 'UTC' }).format(new Date())).toBe('2/2/2020');
  });
  test('fails: by hanging on a fake timer', () => vi.useFakeTimers() && sleep(1), 20);
  test('passes: waiting', async () => {
    let ready = false;
    sleep(5).then(() => {
      ready = true;
    });
    await vi.waitFor(() => expect(ready).toBe(true), { interval: 1 });
  });
  test('fails: waiting in vain', () => vi.waitFor(() => expect(1).toBe(2), 20));
});
