package quickjs

import (
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// The runtime must know which call each piece of work belongs to, and the engine has no promise hooks. So the ways by
// which the engine goes back to waiting code are wrapped: an async function, an async generator and a thenable each
// keep the frame that was current when they began to wait, and run on in it.
type frames struct {
	// slot is an array whose one item is the current frame. enter is the runtime's function that makes one current.
	slot, enter lib.TJSValue

	// These are the engine's own.
	startFunction, resumeFunction, resolve, callWithData classCall
	askGenerator                                         magicFunction
	adoptThenable                                        job
}

// A classCall is how the engine calls the objects of a class.
type classCall = func(tls *libc.TLS, context uintptr, function, this lib.TJSValue, argc int32, argv uintptr, flags int32) lib.TJSValue

// A job is how the engine runs a microtask.
type job = func(tls *libc.TLS, context uintptr, argc int32, argv uintptr) lib.TJSValue

// frameKey is a private name, which scripts cannot see. The engine uses it only on classes and their prototypes.
const frameKey = lib.EJS_ATOM_Private_brand

// FrameCarrier returns a JavaScript function of (slot, enter), to be called once. From then on, code that waits is
// resumed with slot[0] as it was, by way of enter(frame). If that returns false, the code is never resumed.
func (vm *VM) FrameCarrier() (Value, error) {
	return vm.result(lib.XJS_NewCFunction2(vm.tls, vm.context, funcPointer(carryFrames), 0, 2, lib.EJS_CFUNC_generic, 0))
}

func carryFrames(tls *libc.TLS, context uintptr, _ lib.TJSValue, _ int32, argv uintptr) lib.TJSValue {
	f, args := &active.frames, at[[2]lib.TJSValue](argv)
	f.slot, f.enter = lib.XDupValue(tls, context, args[0]), lib.XDupValue(tls, context, args[1])
	wrap := func(class uintptr, with classCall) classCall {
		entry := at[lib.TJSClass](at[lib.TJSRuntime](active.runtime).Fclass_array + class*unsafe.Sizeof(lib.TJSClass{}))
		return swap((*classCall)(unsafe.Pointer(&entry.Fcall)), with)
	}
	f.startFunction = wrap(lib.EJS_CLASS_ASYNC_FUNCTION, startFunction)
	f.resumeFunction = wrap(lib.EJS_CLASS_ASYNC_FUNCTION_RESOLVE, resumeFunction)
	wrap(lib.EJS_CLASS_ASYNC_FUNCTION_REJECT, resumeFunction)
	f.resolve = wrap(lib.EJS_CLASS_PROMISE_RESOLVE_FUNCTION, resolvePromise)
	f.callWithData = wrap(lib.EJS_CLASS_C_FUNCTION_DATA, resumeGenerator)
	return undefined
}

func (vm *VM) watchGenerators(context uintptr) {
	for _, name := range []string{"next", "return", "throw"} {
		vm.frames.askGenerator = swap(bodyOf[magicFunction](vm, prototypeOf(context, lib.EJS_CLASS_ASYNC_GENERATOR), name), askGenerator)
	}
}

func (f *frames) carried() bool { return f.slot.Ftag == lib.EJS_TAG_OBJECT }

func (vm *VM) restoreFrame(frame lib.TJSValue) {
	lib.XJS_SetPropertyUint32(vm.tls, vm.context, vm.frames.slot, 0, frame)
}

func (vm *VM) currentFrame() lib.TJSValue {
	return lib.XJS_GetPropertyUint32(vm.tls, vm.context, vm.frames.slot, 0)
}

// keepFrame hands frame to the promise or generator that is to wait.
func (vm *VM) keepFrame(owner, frame lib.TJSValue) {
	// Its maker may have frozen it.
	const extensible = 1 << 1
	flags := &objectOf(owner).F__ccgo16
	was := *flags & extensible
	*flags |= extensible
	// This fails only when memory is exhausted, which is reported by itself.
	lib.XJS_DefinePropertyValue(vm.tls, vm.context, owner, frameKey, frame, lib.MJS_PROP_C_W_E)
	*flags = *flags&^extensible | was
}

// inFrameOf runs action in the frame that owner kept. The owner lets go of it, since a promise may outlive its call by far.
func (vm *VM) inFrameOf(owner lib.TJSValue, action func() lib.TJSValue) lib.TJSValue {
	previous, frame := vm.currentFrame(), lib.XJS_GetPropertyInternal(vm.tls, vm.context, owner, frameKey, owner, 0)
	vm.keepFrame(owner, undefined)
	result := vm.withArguments(func(argv uintptr) lib.TJSValue {
		return lib.XJS_Call(vm.tls, vm.context, vm.frames.enter, undefined, 1, argv)
	}, frame)
	vm.free(frame)
	if vm.toGo(result) == true {
		result = action()
	}
	vm.restoreFrame(previous)
	return result
}

func startFunction(tls *libc.TLS, context uintptr, function, this lib.TJSValue, argc int32, argv uintptr, flags int32) lib.TJSValue {
	promise := active.frames.startFunction(tls, context, function, this, argc, argv, flags)
	if lib.XJS_PromiseState(tls, context, promise) == lib.EJS_PROMISE_PENDING {
		active.keepFrame(promise, active.currentFrame())
	}
	return promise
}

func resumeFunction(tls *libc.TLS, context uintptr, function, this lib.TJSValue, argc int32, argv uintptr, flags int32) lib.TJSValue {
	state := stateOf[lib.TJSAsyncFunctionState](function)
	promise := stateOf[lib.TJSPromiseFunctionData](state.Fresolving_funcs[0]).Fpromise
	return active.inFrameOf(promise, func() lib.TJSValue {
		result := active.frames.resumeFunction(tls, context, function, this, argc, argv, flags)
		if state.Fis_completed == 0 {
			active.keepFrame(promise, active.currentFrame())
		}
		return result
	})
}

func isBusyGenerator(v lib.TJSValue) bool {
	return classOf(v) == lib.EJS_CLASS_ASYNC_GENERATOR && stateOf[lib.TJSAsyncGeneratorData](v).Fstate == lib.EJS_ASYNC_GENERATOR_STATE_EXECUTING
}

func askGenerator(tls *libc.TLS, context uintptr, this lib.TJSValue, argc int32, argv uintptr, magic int32) lib.TJSValue {
	// A busy generator only queues the request, and stays with whoever set it going.
	queued := isBusyGenerator(this)
	promise := active.frames.askGenerator(tls, context, this, argc, argv, magic)
	if !queued && isBusyGenerator(this) && active.frames.carried() {
		active.keepFrame(this, active.currentFrame())
	}
	return promise
}

// resumeGenerator sees every built-in function that carries values. Those that resume a generator carry just that.
func resumeGenerator(tls *libc.TLS, context uintptr, function, this lib.TJSValue, argc int32, argv uintptr, flags int32) lib.TJSValue {
	record := stateOf[struct {
		lib.TJSCFunctionDataRecord
		generator lib.TJSValue
	}](function)
	if record.Fdata_len != 1 || !isBusyGenerator(record.generator) {
		return active.frames.callWithData(tls, context, function, this, argc, argv, flags)
	}
	return active.inFrameOf(record.generator, func() lib.TJSValue {
		result := active.frames.callWithData(tls, context, function, this, argc, argv, flags)
		if isBusyGenerator(record.generator) {
			active.keepFrame(record.generator, active.currentFrame())
		}
		return result
	})
}

// resolvePromise watches for the job that calls a thenable's `then`, which is where a query builder does its I/O.
func resolvePromise(tls *libc.TLS, context uintptr, function, this lib.TJSValue, argc int32, argv uintptr, flags int32) lib.TJSValue {
	last := &at[lib.TJSRuntime](active.runtime).Fjob_list.Fprev
	before := *last
	result := active.frames.resolve(tls, context, function, this, argc, argv, flags)
	if *last == before {
		return result
	}
	added := at[struct {
		lib.TJSJobEntry
		promise lib.TJSValue
	}](*last)
	// No other job has three arguments: the promise, the thenable and its `then`.
	if added.Fargc == 3 && added.Fjob_func != funcPointer(adoptThenable) {
		active.frames.adoptThenable = swap((*job)(unsafe.Pointer(&added.Fjob_func)), adoptThenable)
		active.keepFrame(added.promise, active.currentFrame())
	}
	return result
}

func adoptThenable(tls *libc.TLS, context uintptr, argc int32, argv uintptr) lib.TJSValue {
	return active.inFrameOf(*at[lib.TJSValue](argv), func() lib.TJSValue { return active.frames.adoptThenable(tls, context, argc, argv) })
}
