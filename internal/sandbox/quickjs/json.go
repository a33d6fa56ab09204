package quickjs

import (
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/toolrack/toolrack/internal/jsonindex"
)

// The engine's JSON.parse adds properties one by one, and its JSON.stringify lists each object's keys and looks each up
// again. That was most of a call that takes or relays data. So plain data goes straight to and from the engine's
// structures, whose layout these files follow, and the rest is left to the engine. Tests hold the two equal.
type quickJSON struct {
	// parse and stringify are the engine's own.
	parse, stringify cFunction

	index jsonindex.Index
	// models has an object for each list of names that was lately read, whose shape others share. empty has no name.
	models map[string]lib.TJSValue
	empty  lib.TJSValue
	buffer []byte
}

const (
	// maxJSONDepth also ends the walk of a cycle, and maxJSONSize that of a value which is shared many times over.
	maxJSONDepth = 100
	maxJSONSize  = 8 << 20
	keptBuffer   = 64 << 10
)

func (vm *VM) quickenJSON() {
	global := vm.Global()
	defer vm.Free(global)
	json := vm.Get(global, "JSON")
	defer vm.Free(json)
	replace := func(name string, with cFunction) cFunction { return swap(bodyOf[cFunction](vm, json.raw, name), with) }
	vm.json = quickJSON{
		parse: replace("parse", parseJSON), stringify: replace("stringify", stringifyJSON),
		models: map[string]lib.TJSValue{}, empty: lib.XJS_NewObject(vm.tls, vm.context),
	}
}

func parseJSON(tls *libc.TLS, context uintptr, this lib.TJSValue, argc int32, argv uintptr) lib.TJSValue {
	// The engine pads the arguments to a function's length.
	if args := at[[2]lib.TJSValue](argv); isString(args[0]) && args[1].Ftag == lib.EJS_TAG_UNDEFINED {
		if value, read := active.readJSON(args[0]); read {
			return value
		}
	}
	return active.json.parse(tls, context, this, argc, argv)
}

func stringifyJSON(tls *libc.TLS, context uintptr, this lib.TJSValue, argc int32, argv uintptr) lib.TJSValue {
	args := at[[3]lib.TJSValue](argv)
	if replacer := args[1].Ftag; (replacer == lib.EJS_TAG_UNDEFINED || replacer == lib.EJS_TAG_NULL) && args[2].Ftag == lib.EJS_TAG_UNDEFINED {
		if text, written := active.writeJSON(args[0]); written {
			return text
		}
	}
	return active.json.stringify(tls, context, this, argc, argv)
}

// keep has a buffer used again, unless it has grown large.
func (q *quickJSON) keep(buffer []byte) {
	if q.buffer = buffer[:0]; cap(buffer) > keptBuffer {
		q.buffer = nil
	}
}

func isString(v lib.TJSValue) bool {
	return v.Ftag == lib.EJS_TAG_STRING || v.Ftag == lib.EJS_TAG_STRING_ROPE
}

func objectOf(v lib.TJSValue) *lib.TJSObject { return at[lib.TJSObject](uintptr(v.Fu.Fuint641)) }

// propertiesOf gives the values of an object's properties, in the order of its shape.
func propertiesOf(object *lib.TJSObject) []lib.TJSValue {
	return unsafe.Slice(at[lib.TJSValue](object.Fprop), at[lib.TJSShape](object.Fshape).Fprop_count)
}
