package quickjs

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

const testMemory = 32 << 20

// run runs a script that can pass values to report, and returns those values.
func run(t *testing.T, vm *VM, source string) (reported []any, err error) {
	t.Helper()
	report := Func(func(args []any) (any, error) {
		for _, arg := range args {
			if data, ok := arg.([]byte); ok {
				arg = "bytes " + string(data)
			}
			reported = append(reported, arg)
		}
		return nil, nil
	})
	if err := vm.Set(vm.Global(), "report", report); err != nil {
		t.Fatal(err)
	}
	bytecode, err := vm.Compile("test", source)
	if err != nil {
		return nil, err
	}
	value, err := vm.Load(bytecode)
	vm.Free(value)
	for err == nil && vm.RunJob() {
		continue
	}
	return reported, err
}

func TestValuesCross(t *testing.T) {
	vm := New(testMemory)
	given := []any{nil, true, -7, 2.5, "é\x00😀", Text("text"), []byte("raw"), map[string]int{"n": 1}}
	if err := vm.Set(vm.Global(), "given", given); err != nil {
		t.Fatal(err)
	}
	got, err := run(t, vm, `const raw = given[6];
		report(...given.slice(0, 7), given[7].n, raw.subarray(1), new DataView(raw.buffer, 1, 1), raw.buffer, {});
		raw.buffer.transfer();
		report(raw);`)
	want := []any{nil, true, -7.0, 2.5, "é\x00😀", "text", "bytes raw", 1.0, "bytes aw", "bytes a", "bytes raw", nil, "bytes "}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestGoErrorIsThrownWithItsClassAndCode(t *testing.T) {
	vm := New(testMemory)
	refuse := Func(func([]any) (any, error) { return nil, &Thrown{Class: "TypeError", Code: "ERR_X", Message: "no"} })
	if err := vm.Set(vm.Global(), "refuse", refuse); err != nil {
		t.Fatal(err)
	}
	got, err := run(t, vm, `try { refuse() } catch (e) { report(e instanceof TypeError, e.code, e.message) }`)
	if want := []any{true, "ERR_X", "no"}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestInterruptCannotBeSwallowed(t *testing.T) {
	for name, source := range map[string]string{
		"by catch":       `for (;;) try { for (;;); } catch {}`,
		"by an executor": `for (;;) new Promise(() => { for (;;); })`,
		"by async":       `for (;;) (async () => { for (;;); })()`,
	} {
		t.Run(name, func(t *testing.T) {
			vm, polls := New(testMemory), 0
			vm.Poll = func() bool {
				if polls++; polls > 100 {
					t.Fatal("the script goes on")
				}
				return polls > 3
			}
			if _, err := run(t, vm, source); err == nil {
				t.Error("the script ended by itself")
			}
		})
	}
}

func TestExhaustionShowsThoughItIsCaught(t *testing.T) {
	vm := New(testMemory)
	if _, err := run(t, vm, `try { new ArrayBuffer(64 << 20) } catch {}`); err != nil || !vm.Exhausted() {
		t.Errorf("exhausted: %v, error: %v", vm.Exhausted(), err)
	}
}

func TestCyclicGarbageIsNotExhaustion(t *testing.T) {
	vm := New(testMemory)
	_, err := run(t, vm, `const kept = new ArrayBuffer(24 << 20);
		for (let i = 0; i < 200000; i++) { const a = { pad: new Array(20).fill(i) }; a.self = a; }`)
	if err != nil || vm.Exhausted() {
		t.Errorf("exhausted: %v, error: %v", vm.Exhausted(), err)
	}
}

func TestRecursionThrows(t *testing.T) {
	for name, source := range map[string]string{
		"of functions": `const f = () => 1 + f(); f()`,
		"of JSON":      `JSON.parse('['.repeat(1e6))`,
		"of getters":   `({ get a() { return [1].map(() => this.a) } }).a`,
	} {
		if _, err := run(t, New(256<<20), source); err == nil || !strings.Contains(err.Error(), "stack overflow") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if got, err := run(t, New(testMemory), `const f = (n) => n && 1 + f(n - 1); report(f(4000))`); err != nil || got[0] != 4000.0 {
		t.Errorf("honest recursion: %v, %v", got, err)
	}
}

func TestSyntaxErrorHasItsPlace(t *testing.T) {
	_, err := New(testMemory).Compile("broken", "1;\n/(/")
	if exception, ok := errors.AsType[*Exception](err); !ok || !strings.Contains(exception.Stack, "broken:2") {
		t.Errorf("got %#v", err)
	}
}

func TestCallsAndRealmsDoNotLeak(t *testing.T) {
	vm := New(12 << 20)
	realm := Func(func([]any) (any, error) {
		global, run, err := vm.NewRealm()
		return []any{global, run}, err
	})
	if err := vm.Set(vm.Global(), "realm", realm); err != nil {
		t.Fatal(err)
	}
	got, err := run(t, vm, `globalThis.take = (text, bytes) => text + bytes.length;
		let total = 0;
		for (let i = 0; i < 500; i++) total += realm()[1]('var n = (globalThis.n ?? 0) + 1; n', 'realm');
		report(total);`)
	if err != nil || got[0] != 500.0 {
		t.Fatalf("got %v, %v", got, err)
	}
	take, text := vm.Get(vm.Global(), "take"), strings.Repeat("x", 1000)
	for range 50_000 {
		if err := vm.Call(take, text, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
}
