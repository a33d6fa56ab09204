package quickjs

import (
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"

	"github.com/toolrack/toolrack/internal/jsonindex"
)

const (
	// maxModels bounds the models that are kept, and maxModelNames the bytes of names that one may have.
	maxModels     = 128
	maxModelNames = 512
)

// readJSON is JSON.parse, or says that it has left the text to the engine. It fails only for lack of memory.
func (vm *VM) readJSON(text lib.TJSValue) (_ lib.TJSValue, read bool) {
	address := lib.XJS_ToCStringLen2(vm.tls, vm.context, vm.scratch, text, 0)
	if address == 0 {
		return exception, true
	}
	defer lib.XJS_FreeCString(vm.tls, vm.context, address)
	source, index := bytesAt(address, *at[uint64](vm.scratch)), &vm.json.index
	defer index.Forget()
	if len(source) > maxJSONSize || index.Read(source, maxJSONDepth) != nil || index.BadUnicode {
		return undefined, false
	}
	return jsonReader{vm, index, address}.value(0), true
}

// A jsonReader makes the values of a text that lies in the engine's memory.
type jsonReader struct {
	*VM
	*jsonindex.Index
	address uintptr
}

func (r jsonReader) value(v int32) lib.TJSValue {
	switch value := &r.Values[v]; value.Kind {
	case jsonindex.String:
		if value.Escaped {
			return newString(r.VM, r.Text(v))
		}
		return lib.XJS_NewStringLen(r.tls, r.context, r.address+uintptr(value.Start+1), lib.Tsize_t(value.End-value.Start-2))
	case jsonindex.Boolean:
		return tagged(lib.EJS_TAG_BOOL, uint64(libc.Bool32(r.Source[value.Start] == 't')))
	case jsonindex.Null:
		return tagged(lib.EJS_TAG_NULL, 0)
	case jsonindex.Array:
		return r.array(v)
	case jsonindex.Object:
		return r.object(v)
	default:
		return number(r.Number(v))
	}
}

func (r jsonReader) array(v int32) lib.TJSValue {
	array := lib.XJS_NewArray(r.tls, r.context)
	if array == exception {
		return exception
	}
	for i, item := range r.Children(v) {
		if !r.define(array, indexAtom|lib.TJSAtom(i), r.value(item)) {
			return exception
		}
	}
	return array
}

// indexAtom marks an atom that is an array's index.
const indexAtom = 1 << 31

// define gives an object a property, or frees it.
func (r jsonReader) define(object lib.TJSValue, name lib.TJSAtom, value lib.TJSValue) bool {
	if value == exception || lib.XJS_DefinePropertyValue(r.tls, r.context, object, name, value, lib.MJS_PROP_C_W_E) < 0 {
		r.free(object)
		return false
	}
	return true
}

// stepwise makes an object as the engine does, a property at a time.
func (r jsonReader) stepwise(v int32, valueOf func(member int32) lib.TJSValue) lib.TJSValue {
	object := lib.XJS_NewObject(r.tls, r.context)
	if object == exception {
		return exception
	}
	for _, member := range r.Children(v) {
		name, atom := r.value(member-1), lib.TJSAtom(lib.MJS_ATOM_NULL)
		if name != exception {
			atom = lib.XJS_ValueToAtom(r.tls, r.context, name)
			r.free(name)
		}
		if atom == lib.MJS_ATOM_NULL {
			r.free(object)
			return exception
		}
		defined := r.define(object, atom, valueOf(member))
		if lib.XJS_FreeAtom(r.tls, r.context, atom); !defined {
			return exception
		}
	}
	return object
}

// modelOf returns an object with the names that v has, which the VM keeps. It is undefined if they are too long, or repeat.
func (r jsonReader) modelOf(v int32) lib.TJSValue {
	var room [maxModelNames]byte
	names, models := room[:0], r.json.models
	for _, member := range r.Children(v) {
		name := r.Raw(member - 1)
		if len(names)+len(name) > len(room) {
			return undefined
		}
		names = append(names, name...)
	}
	model, known := models[string(names)]
	if known {
		return model
	}
	if model = undefined; r.RepeatedIn(v) == 0 {
		if model = r.stepwise(v, func(int32) lib.TJSValue { return undefined }); model == exception {
			return exception
		}
	}
	if len(models) == maxModels {
		for _, old := range models {
			r.free(old)
		}
		clear(models)
	}
	models[string(names)] = model
	return model
}

func (r jsonReader) object(v int32) lib.TJSValue {
	model := r.modelOf(v)
	switch model {
	case exception:
		return exception
	case undefined:
		return r.stepwise(v, r.value)
	}
	object := r.objectLike(objectOf(model))
	if object == exception {
		return exception
	}
	properties := propertiesOf(objectOf(object))
	for i, member := range r.Children(v) {
		value := r.value(member)
		if value == exception {
			r.free(object)
			return exception
		}
		properties[i] = value
	}
	return object
}

// objectLike returns a new object that shares model's shape, with undefined for each property.
func (vm *VM) objectLike(model *lib.TJSObject) lib.TJSValue {
	value := lib.XJS_NewObject(vm.tls, vm.context)
	if value == exception {
		return exception
	}
	object := objectOf(value)
	properties := lib.Xjs_realloc(vm.tls, vm.context, object.Fprop, lib.Tsize_t(at[lib.TJSShape](model.Fshape).Fprop_size)*lib.Tsize_t(valueSize))
	if properties == 0 {
		vm.free(value)
		return exception
	}
	// The shape that it leaves is still that of the VM's empty object, so it need not be freed.
	*referencesTo(object.Fshape)--
	*referencesTo(model.Fshape)++
	object.Fshape, object.Fprop = model.Fshape, properties
	copy(propertiesOf(object), propertiesOf(model))
	return value
}

func referencesTo(address uintptr) *int32 {
	return &at[lib.TJSMallocBlockHeader](address - unsafe.Sizeof(lib.TJSMallocBlockHeader{})).Fref_count
}
