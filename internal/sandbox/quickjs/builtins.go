package quickjs

import (
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// Where a built-in function is slow, or answers otherwise than Node's, the Go function behind it is replaced.
// JavaScript sees the same object as before, and a realm starts no slower.

// A cFunction is how the engine calls a built-in function.
type cFunction = func(tls *libc.TLS, context uintptr, this lib.TJSValue, argc int32, argv uintptr) lib.TJSValue

// A magicFunction serves several built-in functions, and is told which by a number.
type magicFunction = func(tls *libc.TLS, context uintptr, this lib.TJSValue, argc int32, argv uintptr, magic int32) lib.TJSValue

// mendRealm replaces the built-in functions of a new realm.
func (vm *VM) mendRealm(context uintptr) {
	vm.mendDates(context)
	vm.mendSort(context)
	vm.mendToString(context)
	vm.watchGenerators(context)
}

// bodyOf points to the Go function behind a built-in function that object has.
func bodyOf[F any](vm *VM, object lib.TJSValue, name string) *F {
	function := vm.Get(Value{object}, name)
	defer vm.Free(function)
	return &(*struct {
		realm uintptr
		call  F
	})(unsafe.Pointer(&objectOf(function.raw).Fu)).call
}

// swap stores a top-level function where the engine will call it, and returns the one that was there.
func swap[F any](place *F, with F) F {
	own := *place
	*place = with
	return own
}

// prototypeOf borrows a realm's prototype for one of the engine's classes.
func prototypeOf(context uintptr, class uintptr) lib.TJSValue {
	return *at[lib.TJSValue](at[lib.TJSContext](context).Fclass_proto + class*valueSize)
}

// classOf is 0 for a value that is no object.
func classOf(v lib.TJSValue) uint16 {
	if v.Ftag != lib.EJS_TAG_OBJECT {
		return 0
	}
	return objectOf(v).Fclass_id
}

// stateOf is the structure that an object of one of the engine's classes points to.
func stateOf[T any](v lib.TJSValue) *T { return at[T](*(*uintptr)(unsafe.Pointer(&objectOf(v).Fu))) }

func failed(v lib.TJSValue) bool { return v.Ftag == lib.EJS_TAG_EXCEPTION }

// withArguments lays out borrowed values as the engine passes them, for as long as use runs.
func (vm *VM) withArguments(use func(argv uintptr) lib.TJSValue, args ...lib.TJSValue) lib.TJSValue {
	size := len(args) * int(valueSize)
	argv := vm.tls.Alloc(size)
	defer vm.tls.Free(size)
	copy(unsafe.Slice(at[lib.TJSValue](argv), len(args)), args)
	return use(argv)
}

// toNumber takes over a value, which may be an exception, and converts it. It returns false if something was thrown.
func (vm *VM) toNumber(context uintptr, v lib.TJSValue) (float64, bool) {
	if v.Ftag == lib.EJS_TAG_INT {
		return float64(int32(v.Fu.Fuint641)), true
	}
	defer vm.free(v)
	if failed(v) || lib.XJS_ToFloat64(vm.tls, context, vm.scratch, v) < 0 {
		return 0, false
	}
	return *at[float64](vm.scratch), true
}
