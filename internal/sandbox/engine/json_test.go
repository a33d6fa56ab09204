package engine

import "testing"

func TestPlainJSONAgreesWithStringify(t *testing.T) {
	vm := New(256 << 20)
	plain, err := vm.PlainJSON()
	if err == nil {
		err = vm.Set(vm.Global(), "plain", plain)
	}
	if err != nil {
		t.Fatal(err)
	}
	got, err := run(t, vm, `
		let seed = 7;
		const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
		const pick = (list) => list[random(list.length)];
		const usual = [null, true, false, 0, -1, 2 ** 31, 0.1, -1e21, 1e-7, 123456789012345680000, 5e-324, '', 'a"\\/<\n\x01\x7f', 'é\u2028😀', 'x'.repeat(600) + 'y'.repeat(600)];
		const odd = [undefined, -0, NaN, Infinity, '\ud800', new Date(0), () => 1, Symbol(), new Number(1), Object.create({ a: 1 }), Object.create(null), [1, , 2],
			new Array(2), Object.assign([1], { toJSON: () => 2 }), Object.assign([1], { length: 3 }), { get a() { return 1; } }, { b: 1, 2: 1, 1: 1 },
			Object.defineProperty({}, 'toJSON', { value: () => 1 }), new Proxy([1], {}), new (class { #a = 1; b = 2; })(), Object.freeze([1]), Math];
		const make = (depth) => {
			const kind = random(depth < 4 ? 4 : 2);
			if (kind < 2) return pick(random(20) ? usual : odd);
			if (kind === 2) return Array.from({ length: random(4) }, () => make(depth + 1));
			const object = {}, keys = ['a', 'b', 'é"', '', 'length', Symbol(), 'k' + random(99)];
			for (let n = random(8); n > 0; n--) object[pick(keys)] = random(9) ? make(depth + 1) : undefined;
			delete object[pick(keys)];
			return object;
		};
		let taken = 0;
		for (let i = 0; i < 20000; i++) {
			const value = make(0), text = plain(value);
			if (text !== undefined && ++taken && text !== JSON.stringify(value)) report(text, JSON.stringify(value));
		}
		const cycle = {}; cycle.a = cycle.b = [cycle];
		let shared = [];
		for (let i = 0; i < 60; i++) shared = [shared, shared];
		report(taken > 15000, plain(cycle), plain(shared));`)
	if err != nil || len(got) != 3 || got[0] != true || got[1] != nil || got[2] != nil {
		t.Errorf("got %.300v, %v", got[:min(len(got), 4)], err)
	}
}
