package quickjs

import (
	"math/rand/v2"
	"slices"
	"testing"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// withOwnJSON returns a VM in which own is the JSON of another realm, which is the engine's.
func withOwnJSON(t testing.TB, memory int64) *VM {
	vm := New(memory)
	global, _, err := vm.NewRealm()
	if err == nil {
		err = vm.Set(vm.Global(), "own", vm.Get(global, "JSON"))
	}
	if err != nil {
		t.Fatal(err)
	}
	return vm
}

func TestQuickJSONAgreesWithTheEngine(t *testing.T) {
	vm := withOwnJSON(t, 256<<20)
	left, ownParse, ownStringify := map[string]int{}, vm.json.parse, vm.json.stringify
	counted := func(name string, own cFunction) cFunction {
		return func(tls *libc.TLS, context uintptr, this lib.TJSValue, argc int32, argv uintptr) lib.TJSValue {
			left[name]++
			return own(tls, context, this, argc, argv)
		}
	}
	vm.json.parse, vm.json.stringify = counted("parse", ownParse), counted("stringify", ownStringify)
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
		const shown = (json, text) => {
			try {
				return own.stringify(json.parse(text), (_, value) => (typeof value === 'number' ? 1 / value + ' ' + value : value));
			} catch (error) {
				return error.name + error.message;
			}
		};
		const compare = (text) => shown(JSON, text) === shown(own, text) || report(text, shown(JSON, text));
		for (let i = 0; i < 20000; i++) {
			const value = make(0), text = own.stringify(value);
			if (JSON.stringify(value) !== text) report(text, JSON.stringify(value));
			compare(text);
			// Changing one object must leave the others of its shape alone.
			const read = Object(JSON.parse(text ?? '0'));
			delete read.a, (read.z = 1), Object.freeze(read);
		}
		['-0', '1e999', '-1e-999', '9007199254740993', '2147483648', '1.0', '{"a":1,"b":2,"a":3}', '{"a":1,"\\u0061":2}', '{"__proto__":[]}', '{"b":1,"2":2,"1":3}',
			'"\\ud83d\\ude00\\u0000"', '"\\udc00"', '"\ud800"', '"\0"', '[1,]', '', ' {} ', '\ufeff1', '['.repeat(200) + ']'.repeat(200), '{"' + 'n'.repeat(600) + '":{"a":1}}'].forEach(compare);
		const cycle = {}; cycle.a = cycle.b = [cycle];
		try { JSON.stringify(cycle) } catch (error) { report(error.name) }
		Object.prototype.toJSON = () => 7;
		report(JSON.stringify({}), JSON.parse('[1]', (key, value) => key ? 2 : value)[0]);`)
	if want := []any{"TypeError", "7", 2.0}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.300v, %v", got[:min(len(got), 4)], err)
	}
	if left["parse"] == 0 || left["parse"] > 2000 || left["stringify"] == 0 || left["stringify"] > 5000 {
		t.Errorf("these were left to the engine: %v", left)
	}
}

func TestQuickJSONFreesWhatItMakes(t *testing.T) {
	vm := New(8 << 20)
	_, err := run(t, vm, `for (let i = 0; i < 100000; i++) JSON.stringify(JSON.parse('[{"k' + i + '":{"a":"\\n","a":["é"]}},{}]'))`)
	if err != nil || vm.Exhausted() {
		t.Fatalf("memory ran out: %v", err)
	}
	if _, err = run(t, vm, `JSON.parse('[' + '{"a":["b"]},'.repeat(200000) + '0]')`); err == nil || !vm.Exhausted() {
		t.Errorf("a text too large for the memory gave %v", err)
	}
	vm.SetMemoryLimit(8 << 20)
	if _, err = run(t, vm, `'x'.repeat(6 << 20)`); err != nil {
		t.Errorf("what it had made was not freed: %v", err)
	}
}

var jsonSamples = []string{
	`{"a":[1,-0,2.5e-7,1E21,2147483648,true,null],"b":{"a":"\u00e9\n\"\\\/","":[]},"c":{}}`,
	`[{"a":1,"b":2},{"a":3,"b":4},{"b":5,"a":6,"b":7},{"2":0,"1":0,"length":0}]`,
	`{"__proto__":{"toJSON":1},"\u0061":"\ud83d\ude00","a":"é😀\u2028\udc00"}`,
	" [\t-12345678901234567890.0e+300 ,\r\n\"x\" , false ] ",
}

// jsonComparer returns a check that both JSONs read a text alike, or refuse it alike, and write alike what they have read.
func jsonComparer(t testing.TB) func(*testing.T, string) {
	vm := withOwnJSON(t, 256<<20)
	compare, err := vm.Compile("compare", `{
		const exact = (_, value) => (typeof value === 'number' ? 1 / value + ' ' + value : value);
		const through = (json) => {
			try {
				const value = json.parse(text);
				return own.stringify(value, exact) + ' written as ' + json.stringify(value);
			} catch (error) {
				return error.name + ': ' + error.message;
			}
		};
		const got = through(JSON), want = through(own);
		if (got !== want) throw new Error('got ' + got + ', want ' + want);
	}`)
	if err != nil {
		t.Fatal(err)
	}
	global := vm.Global()
	return func(t *testing.T, text string) {
		if err := vm.Set(global, "text", text); err != nil {
			t.Fatal(err)
		}
		value, err := vm.Load(compare)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		vm.Free(value)
	}
}

func TestQuickJSONAgreesOnSplicedTexts(t *testing.T) {
	compare, random := jsonComparer(t), rand.New(rand.NewPCG(1, 2))
	sample := func() string { return jsonSamples[random.IntN(len(jsonSamples))] }
	for range 5000 {
		text, other := sample(), sample()
		cut, from := random.IntN(len(text)-2), random.IntN(len(other)-3)
		compare(t, text[:cut]+other[from:from+random.IntN(4)]+text[cut+random.IntN(3):])
	}
}

func FuzzQuickJSON(f *testing.F) {
	for _, text := range jsonSamples {
		f.Add(text)
	}
	f.Fuzz(jsonComparer(f))
}
