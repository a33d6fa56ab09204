package quickjs

import (
	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// PromiseReader returns a JavaScript function that gives a promise's state and result, which the language hides.
// The state is 0 while it is pending, 1 once fulfilled, 2 once rejected, and -1 for any other value.
func (vm *VM) PromiseReader() (Value, error) {
	return vm.result(lib.XJS_NewCFunction2(vm.tls, vm.context, funcPointer(readPromise), 0, 1, lib.EJS_CFUNC_generic, 0))
}

func readPromise(tls *libc.TLS, context uintptr, _ lib.TJSValue, _ int32, argv uintptr) lib.TJSValue {
	promise := *at[lib.TJSValue](argv)
	state := lib.XJS_PromiseState(tls, context, promise)
	return active.newArray([]any{int(state), Value{lib.XJS_PromiseResult(tls, context, promise)}})
}
