package quickjs

import (
	"encoding/json"
	"errors"
	"math"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// A Value is a reference to a JavaScript value. Its holder must free it, or pass it on, once.
type Value struct{ raw lib.TJSValue }

// Text is UTF-8 that becomes a JavaScript string, where a plain []byte becomes a Uint8Array.
type Text []byte

// A Func can be called from JavaScript. Each argument is nil, a bool, a float64, a string, or a []byte for
// an ArrayBuffer or a view of one, which is the engine's own memory and must not be kept.
type Func func(args []any) (any, error)

// A Thrown error says which properties the JavaScript error has.
type Thrown struct {
	// Class is a global constructor, such as TypeError, or else only the error's name.
	Class, Code, Message string
}

func (t *Thrown) Error() string { return t.Message }

const valueSize = unsafe.Sizeof(lib.TJSValue{})

// exception stands in place of a value when something has been thrown.
var undefined, exception = tagged(lib.EJS_TAG_UNDEFINED, 0), tagged(lib.EJS_TAG_EXCEPTION, 0)

func tagged(tag int64, bits uint64) lib.TJSValue {
	return lib.TJSValue{Fu: lib.TJSValueUnion{Fuint641: bits}, Ftag: tag}
}

// Free gives up a reference.
func (vm *VM) Free(v Value) { vm.free(v.raw) }

func (vm *VM) free(raw lib.TJSValue) { lib.XFreeValue(vm.tls, vm.context, raw) }

// Share returns one more reference to a value.
func (vm *VM) Share(v Value) Value { return Value{lib.XDupValue(vm.tls, vm.context, v.raw)} }

// Global returns the global object.
func (vm *VM) Global() Value { return Value{lib.XJS_GetGlobalObject(vm.tls, vm.context)} }

// Get returns a property, or undefined if reading it throws.
func (vm *VM) Get(object Value, name string) Value {
	raw := withC(vm, name, func(cName uintptr) lib.TJSValue {
		return lib.XJS_GetPropertyStr(vm.tls, vm.context, object.raw, cName)
	})
	if raw.Ftag == lib.EJS_TAG_EXCEPTION {
		vm.dropException()
		return Value{undefined}
	}
	return Value{raw}
}

// Set gives an object a property, converted as by [VM.New].
func (vm *VM) Set(object Value, name string, value any) error {
	converted, err := vm.New(value)
	if err != nil {
		return err
	}
	_, err = vm.result(withC(vm, name, func(cName uintptr) lib.TJSValue {
		if lib.XJS_DefinePropertyValueStr(vm.tls, vm.context, object.raw, cName, converted.raw, lib.MJS_PROP_C_W_E) < 0 {
			return exception
		}
		return undefined
	}))
	return err
}

// New converts nil, a bool, a number, a string, [Text], a []byte, a [Func] or a []any of these.
// A [Value] is passed on as it is. Anything else goes by way of JSON.
func (vm *VM) New(value any) (Value, error) { return vm.result(vm.toJS(value)) }

func (vm *VM) toJS(value any) lib.TJSValue {
	switch v := value.(type) {
	case nil:
		return undefined
	case Value:
		return v.raw
	case bool:
		return tagged(lib.EJS_TAG_BOOL, uint64(libc.Bool32(v)))
	case uint32:
		return number(float64(v))
	case int:
		return number(float64(v))
	case float64:
		return number(v)
	case string:
		return newString(vm, v)
	case Text:
		return newString(vm, []byte(v))
	case []byte:
		return vm.newBytes(v)
	case []any:
		return vm.newArray(v)
	case Func:
		vm.funcs = append(vm.funcs, v)
		return lib.XJS_NewCFunction2(vm.tls, vm.context, funcPointer(callFunc), 0, 0, lib.EJS_CFUNC_generic_magic, int32(len(vm.funcs)-1))
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return vm.throw(err)
	}
	return withC(vm, encoded, func(address uintptr) lib.TJSValue {
		// The final zero serves as an empty file name.
		return lib.XJS_ParseJSON(vm.tls, vm.context, address, lib.Tsize_t(len(encoded)), address+uintptr(len(encoded)))
	})
}

func number(n float64) lib.TJSValue {
	if whole := int32(n); math.Float64bits(float64(whole)) == math.Float64bits(n) {
		return tagged(lib.EJS_TAG_INT, uint64(uint32(whole)))
	}
	return tagged(lib.EJS_TAG_FLOAT64, math.Float64bits(n))
}

func newString[T string | []byte](vm *VM, text T) lib.TJSValue {
	return withC(vm, text, func(address uintptr) lib.TJSValue {
		return lib.XJS_NewStringLen(vm.tls, vm.context, address, lib.Tsize_t(len(text)))
	})
}

// SharedBuffer returns an ArrayBuffer and its bytes, which stay valid as long as the VM does.
func (vm *VM) SharedBuffer(size int) (Value, []byte, error) {
	address := libc.Xcalloc(vm.tls, 1, libc.Tsize_t(size))
	if address == 0 {
		return Value{}, nil, ErrOutOfMemory
	}
	buffer, err := vm.result(lib.XJS_NewArrayBuffer(vm.tls, vm.context, address, lib.Tsize_t(size), 0, 0, 0))
	return buffer, bytesAt(address, uint64(size)), err
}

func (vm *VM) newBytes(data []byte) lib.TJSValue {
	const size = 3 * int(valueSize)
	argv := vm.tls.Alloc(size)
	defer vm.tls.Free(size)
	*at[[3]lib.TJSValue](argv) = [3]lib.TJSValue{number(float64(len(data))), undefined, undefined}
	array := lib.XJS_NewTypedArray(vm.tls, vm.context, 3, argv, lib.EJS_TYPED_ARRAY_UINT8)
	if array.Ftag != lib.EJS_TAG_EXCEPTION {
		copy(vm.bytes(array), data)
	}
	return array
}

func (vm *VM) newArray(items []any) lib.TJSValue {
	array := lib.XJS_NewArray(vm.tls, vm.context)
	for i := 0; i < len(items) && array.Ftag != lib.EJS_TAG_EXCEPTION; i++ {
		item := vm.toJS(items[i])
		if item.Ftag == lib.EJS_TAG_EXCEPTION ||
			lib.XJS_DefinePropertyValueUint32(vm.tls, vm.context, array, uint32(i), item, lib.MJS_PROP_C_W_E) < 0 {
			vm.free(array)
			return exception
		}
	}
	return array
}

func (vm *VM) toGo(raw lib.TJSValue) any {
	switch raw.Ftag {
	case lib.EJS_TAG_BOOL:
		return uint32(raw.Fu.Fuint641) != 0
	case lib.EJS_TAG_INT:
		return float64(int32(raw.Fu.Fuint641))
	case lib.EJS_TAG_FLOAT64:
		return math.Float64frombits(raw.Fu.Fuint641)
	case lib.EJS_TAG_STRING, lib.EJS_TAG_STRING_ROPE:
		return vm.text(raw)
	case lib.EJS_TAG_OBJECT:
		if data := vm.bytes(raw); data != nil {
			return data
		}
	}
	return nil
}

// text is String(value), or empty if that throws.
func (vm *VM) text(raw lib.TJSValue) string {
	address := lib.XJS_ToCStringLen2(vm.tls, vm.context, vm.scratch, raw, 0)
	if address == 0 {
		vm.dropException()
		return ""
	}
	defer lib.XJS_FreeCString(vm.tls, vm.context, address)
	return string(bytesAt(address, *at[uint64](vm.scratch)))
}

// bytes is the memory of an ArrayBuffer or a view, and nil for any other object. It runs no JavaScript,
// which could free the memory of an earlier argument.
func (vm *VM) bytes(object lib.TJSValue) []byte {
	class := lib.XJS_GetClassID(vm.tls, object)
	if class < lib.EJS_CLASS_ARRAY_BUFFER || class > lib.EJS_CLASS_DATAVIEW {
		return nil
	}
	inner := func(address uintptr) uintptr { return *(*uintptr)(unsafe.Pointer(&at[lib.TJSObject](address).Fu)) }
	owner, start, length := uintptr(object.Fu.Fuint641), uint64(0), uint64(math.MaxUint32)
	if class >= lib.EJS_CLASS_UINT8C_ARRAY {
		view := at[lib.TJSTypedArray](inner(owner))
		owner, start = view.Fbuffer, uint64(view.Foffset)
		if view.Ftrack_rab == 0 {
			length = uint64(view.Flength)
		}
	}
	buffer := at[lib.TJSArrayBuffer](inner(owner))
	size := uint64(buffer.Fbyte_length)
	if buffer.Fdetached != 0 || start >= size {
		return []byte{}
	}
	return bytesAt(buffer.Fdata+uintptr(start), min(length, size-start))
}

func callFunc(_ *libc.TLS, _ uintptr, _ lib.TJSValue, argc int32, argv uintptr, index int32) lib.TJSValue {
	vm := active
	args := make([]any, argc)
	for i := range args {
		args[i] = vm.toGo(*at[lib.TJSValue](argv + uintptr(i)*valueSize))
	}
	result, err := vm.funcs[index](args)
	if err != nil {
		return vm.throw(err)
	}
	return vm.toJS(result)
}

var errorClasses = map[string]int{"RangeError": lib.EJS_RANGE_ERROR, "SyntaxError": lib.EJS_SYNTAX_ERROR, "TypeError": lib.EJS_TYPE_ERROR, "URIError": lib.EJS_URI_ERROR}

func (vm *VM) throw(err error) lib.TJSValue {
	thrown, ok := errors.AsType[*Thrown](err)
	if !ok {
		thrown = &Thrown{Message: err.Error()}
	}
	object := Value{lib.XJS_NewError(vm.tls, vm.context)}
	if object.raw.Ftag == lib.EJS_TAG_EXCEPTION {
		return object.raw
	}
	// These fail only when memory is exhausted, which is reported by itself.
	_ = vm.Set(object, "message", thrown.Message)
	if thrown.Code != "" {
		_ = vm.Set(object, "code", thrown.Code)
	}
	if class, ok := errorClasses[thrown.Class]; ok {
		lib.XJS_SetPrototype(vm.tls, vm.context, object.raw, at[lib.TJSContext](vm.context).Fnative_error_proto[class])
	} else if thrown.Class != "" {
		_ = vm.Set(object, "name", thrown.Class)
	}
	return lib.XJS_Throw(vm.tls, vm.context, object.raw)
}
