function seeded(seed) {
  let state = seed;
  return (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}

export function sortComparesTheSamePairs() {
  const random = seeded(7);
  const shapes = [() => random(5), () => random(1000), (i) => i % 150, (i) => (random(30) ? -i : random(99))];
  const comparators = [(a, b) => a - b, (a, b) => (a > b ? 1 : -1), (a) => (a % 7 ? 0 : -1), () => random(3) - 1];
  return [0, 1, 2, 9, 63, 64, 200, 1100].flatMap((length) =>
    shapes.flatMap((shape) =>
      comparators.map((compare) => {
        let trace = 0;
        const note = (n) => {
          trace = (trace * 31 + n) % 1000003;
        };
        const items = Array.from({ length }, (_, id) => ({ id, key: shape(id) }));
        const sorted = items.toSorted((a, b) => note(a.id) ?? note(b.id) ?? compare(a.key, b.key));
        for (const item of sorted) note(item.id);
        return trace;
      }),
    ),
  );
}

export function sortKeepsHolesAndSurvivesErrors() {
  const sparse = Object.assign([], { 0: 3, 2: undefined, 3: 1, 5: 2 });
  const untouched = [3, 2, 1];
  try {
    untouched.sort(() => JSON.parse(''));
  } catch {}
  const ascending = (a, b) => a - b;
  const alike = Array.prototype.sort.call({ length: 2, 0: 9, 1: 8 }, ascending);
  return [Object.keys(sparse.toSorted(ascending)), Object.entries(sparse.sort(ascending)), untouched, alike];
}

export function functionsShowTheirText() {
  function twice(n) {
    const double = (m) => m * 2;
    return double(n);
  }
  class Box {
    constructor(size) {
      this.size = size + 1;
    }
  }
  const again = (f) => new Function(`return ${f}`)();
  const made = new Function('a', 'return a');
  return [again(twice)(4), new (again(Box))(1).size, String(async (a, b) => a + b), String(made).includes('return a')];
}

export function dateTexts() {
  const texts = `2031-07-09t01:02:03.45678z|2031-07-09 01:02Z|2031-7-9|+012031-07|-000000-01-01|2031-02-31|2031-07-09T24:00
    |2031-07-09T01:02+0530|2031-07-09T1:02|Wed, 09 Jul 2031 01:02:03 GMT|July 9, 31 12:05 am EST|9-Jul-2031 1:02 PM +05:30
    |7/9/2031|13/9/2031|2031/07/09 1:02:03.5 UTC-8|Jul 9|item 12|Jul 9th 2031|Jul 9 2031 (a (b) c) 1:02|7.9.2031|0|99||x`;
  return texts.split(/\s*\|/).map((text) => `${text} ${Date.parse(text)} ${+new Date(text)}`);
}

export function overridingAMethodLeavesItsPrototypeAlone() {
  class Cents extends Number {}
  Cents.prototype.toLocaleString = () => 'cents';
  return [new Cents(1).toLocaleString(), (1234).toLocaleString()];
}
