// Package quickjs is the embedded JavaScript engine, behind the few operations that a worker needs.
//
// It uses the low-level package throughout, for the interrupt handler, the allocator and the rejection
// tracker, which the high-level one does not expose. A process has one VM at a time, and one goroutine owns it.
package quickjs

import (
	"errors"
	"runtime/debug"
	"slices"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// maxStackSlots is about the depth of JavaScript calls. Far more would overflow the goroutine's stack first.
const maxStackSlots = 10_000

// ErrOutOfMemory is returned when the engine cannot allocate what it was handed.
var ErrOutOfMemory = errors.New("out of memory")

// A VM runs JavaScript.
type VM struct {
	// Poll is called every few thousand operations. When it returns true, the running code ends with an error
	// that it cannot catch.
	Poll func() bool

	tls              *libc.TLS
	runtime, context uintptr
	// scratch is memory for the engine's out-parameters.
	scratch  uintptr
	funcs    []Func
	rejected Value
	memory   memory
	json     quickJSON
	frames   frames
	sources  sources
	dates    dates
	sorts    sorts
}

// active is how the engine's callbacks, which cannot be closures, find the VM.
var active *VM

// New returns a VM that may allocate so many bytes.
func New(memoryLimit int64) *VM {
	vm := &VM{tls: libc.NewTLS(), Poll: func() bool { return false }, memory: memory{limit: uint64(memoryLimit), large: map[uintptr]uint64{}}}
	active = vm
	vm.scratch = vm.tls.Alloc(scratchSize)
	vm.runtime = vm.newRuntime()
	lib.XJS_SetMaxStackSize(vm.tls, vm.runtime, maxStackSlots)
	lib.XJS_SetInterruptHandler(vm.tls, vm.runtime, funcPointer(poll), 0)
	vm.context = lib.XJS_NewContext(vm.tls, vm.runtime)
	vm.sources = sources{packed: map[uint64][]byte{}, unpacked: map[uint64][]byte{}}
	if isTestedEngine(debug.ReadBuildInfo()) {
		vm.quickenJSON()
	}
	vm.mendRealm(vm.context)
	return vm
}

const scratchSize = 64

// at is the value that an address in the engine's memory points to.
func at[T any](address uintptr) *T { return (*T)(unsafe.Add(nil, address)) }

func bytesAt(address uintptr, length uint64) []byte { return unsafe.Slice(at[byte](address), length) }

// funcPointer is the address by which translated C calls a top-level Go function.
func funcPointer(f any) uintptr { return (*[2]uintptr)(unsafe.Pointer(&f))[1] }

// withC copies data to memory that does not move, with a final zero, for as long as use runs.
func withC[T string | []byte](vm *VM, data T, use func(address uintptr) lib.TJSValue) lib.TJSValue {
	address := libc.Xmalloc(vm.tls, libc.Tsize_t(len(data)+1))
	if address == 0 {
		vm.memory.exhausted = true
		return lib.XJS_ThrowOutOfMemory(vm.tls, vm.context)
	}
	defer libc.Xfree(vm.tls, address)
	target := bytesAt(address, uint64(len(data)+1))
	target[copy(target, data)] = 0
	return use(address)
}

func poll(*libc.TLS, uintptr, uintptr) int32 {
	if !active.Poll() {
		return 0
	}
	// A promise turns the interrupt into a rejection and lets its maker go on, so poll again at once.
	active.pollSoon()
	return 1
}

func (vm *VM) pollSoon() {
	if vm.context != 0 {
		at[lib.TJSContext](vm.context).Finterrupt_counter = 1
	}
}

func (vm *VM) eval(context uintptr, name, source string, flags int32) lib.TJSValue {
	return withC(vm, name, func(cName uintptr) lib.TJSValue {
		return withC(vm, source, func(cSource uintptr) lib.TJSValue {
			return lib.XJS_Eval(vm.tls, context, cSource, lib.Tsize_t(len(source)), cName, flags)
		})
	})
}

// Compile turns a script into bytecode. Stack traces call it by name.
func (vm *VM) Compile(name, source string) ([]byte, error) {
	script, err := vm.result(vm.eval(vm.context, name, source, lib.MJS_EVAL_FLAG_COMPILE_ONLY))
	if err != nil {
		return nil, err
	}
	defer vm.Free(script)
	packed := vm.packSource(script.raw, []byte(source))
	address := lib.XJS_WriteObject(vm.tls, vm.context, vm.scratch, script.raw, lib.MJS_WRITE_OBJ_BYTECODE)
	if address == 0 {
		return nil, vm.exception()
	}
	defer lib.Xjs_free(vm.tls, vm.context, address)
	return slices.Concat(bytesAt(address, *at[uint64](vm.scratch)), packed), nil
}

// Load runs a script's bytecode, and returns the value of its last expression. The engine trusts bytecode: damaged bytes can crash it.
func (vm *VM) Load(bytecode []byte) (Value, error) {
	bytecode = vm.takeSource(bytecode)
	script, err := vm.result(withC(vm, bytecode, func(address uintptr) lib.TJSValue {
		return lib.XJS_ReadObject(vm.tls, vm.context, address, lib.Tsize_t(len(bytecode)), lib.MJS_READ_OBJ_BYTECODE)
	}))
	if err != nil {
		return Value{}, err
	}
	return vm.result(lib.XJS_EvalFunction(vm.tls, vm.context, script.raw))
}

// Call calls a function and drops what it returns. Arguments are converted as by [VM.New].
func (vm *VM) Call(function Value, args ...any) error {
	size := len(args)*int(valueSize) + 1
	address := vm.tls.Alloc(size)
	defer vm.tls.Free(size)
	values := unsafe.Slice(at[lib.TJSValue](address), len(args))[:0]
	defer func() {
		for _, value := range values {
			vm.free(value)
		}
	}()
	for _, arg := range args {
		value, err := vm.result(vm.toJS(arg))
		if err != nil {
			return err
		}
		values = append(values, value.raw)
	}
	returned, err := vm.result(lib.XJS_Call(vm.tls, vm.context, function.raw, undefined, int32(len(args)), address))
	vm.Free(returned)
	return err
}

// RunJob runs one microtask, and says whether there was one.
func (vm *VM) RunJob() bool {
	if vm.frames.carried() {
		defer vm.restoreFrame(vm.currentFrame())
	}
	status := lib.XJS_ExecutePendingJob(vm.tls, vm.runtime, 0)
	if status < 0 {
		vm.dropException()
	}
	return status != 0
}

// TrackRejections has track called with (promise, reason, handled) when a promise is rejected
// with no handler, and again if it gets one.
func (vm *VM) TrackRejections(track Value) {
	vm.rejected = track
	lib.XJS_SetHostPromiseRejectionTracker(vm.tls, vm.runtime, funcPointer(trackRejection), 0)
}

func trackRejection(_ *libc.TLS, _ uintptr, promise, reason lib.TJSValue, handled int32, _ uintptr) {
	// It fails only while the code that made the promise is being interrupted.
	_ = active.Call(active.rejected, active.Share(Value{promise}), active.Share(Value{reason}), handled != 0)
}

// NewRealm returns a fresh global object, and a function of (source, name) that runs a script with it.
// The realm lasts as long as anything in it is reachable.
func (vm *VM) NewRealm() (global, run Value, err error) {
	context := lib.XJS_NewContext(vm.tls, vm.runtime)
	if context == 0 {
		return Value{}, Value{}, ErrOutOfMemory
	}
	defer lib.XJS_FreeContext(vm.tls, context)
	vm.mendRealm(context)
	run, err = vm.result(lib.XJS_NewCFunction2(vm.tls, context, funcPointer(runInRealm), 0, 2, lib.EJS_CFUNC_generic, 0))
	if err != nil {
		return Value{}, Value{}, err
	}
	return Value{lib.XJS_GetGlobalObject(vm.tls, context)}, run, nil
}

func runInRealm(_ *libc.TLS, context uintptr, _ lib.TJSValue, _ int32, argv uintptr) lib.TJSValue {
	args := at[[2]lib.TJSValue](argv)
	return active.eval(context, active.text(args[1]), active.text(args[0]), 0)
}

// An Exception is a value that JavaScript threw.
type Exception struct {
	Message, Stack string
}

func (e *Exception) Error() string { return e.Message }

func (vm *VM) result(raw lib.TJSValue) (Value, error) {
	if raw.Ftag == lib.EJS_TAG_EXCEPTION {
		return Value{undefined}, vm.exception()
	}
	return Value{raw}, nil
}

func (vm *VM) exception() error {
	thrown := Value{lib.XJS_GetException(vm.tls, vm.context)}
	defer vm.Free(thrown)
	failure := &Exception{Message: vm.text(thrown.raw)}
	if thrown.raw.Ftag == lib.EJS_TAG_OBJECT {
		stack := vm.Get(thrown, "stack")
		defer vm.Free(stack)
		failure.Stack = vm.text(stack.raw)
	}
	return failure
}

func (vm *VM) dropException() { vm.free(lib.XJS_GetException(vm.tls, vm.context)) }
