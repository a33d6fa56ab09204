package quickjs

import (
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	lib "modernc.org/libquickjs"
)

const (
	fastArrayBit = 0x10
	// A property's flags are the top bits of its first word.
	flagsShift = 26
	// wideBit, beside a string's length, says that it has two bytes for a character.
	wideBit = 1 << 31
	// An atom's kind is in the top bits of its second word.
	atomKindShift = 30
)

// writeJSON is JSON.stringify for plain objects, arrays and primitives, or says that the value holds something else.
func (vm *VM) writeJSON(value lib.TJSValue) (_ lib.TJSValue, written bool) {
	// This looks at Object.prototype too.
	switch lib.XJS_HasProperty(vm.tls, vm.context, vm.prototypeOf(lib.EJS_CLASS_ARRAY), lib.EJS_ATOM_toJSON) {
	case -1:
		return exception, true
	case 1:
		return undefined, false
	}
	w := jsonWriter{vm, vm.json.buffer}
	written = w.value(value, 0)
	if vm.json.keep(w.out); !written {
		return undefined, false
	}
	return newString(vm, w.out), true
}

func (vm *VM) prototypeOf(class uintptr) lib.TJSValue {
	return *at[lib.TJSValue](at[lib.TJSContext](vm.context).Fclass_proto + class*valueSize)
}

type jsonWriter struct {
	*VM
	out []byte
}

func (w *jsonWriter) value(v lib.TJSValue, depth int) bool {
	switch v.Ftag {
	case lib.EJS_TAG_NULL:
		w.out = append(w.out, "null"...)
	case lib.EJS_TAG_BOOL:
		w.out = strconv.AppendBool(w.out, uint32(v.Fu.Fuint641) != 0)
	case lib.EJS_TAG_INT:
		w.out = strconv.AppendInt(w.out, int64(int32(v.Fu.Fuint641)), 10)
	case lib.EJS_TAG_FLOAT64:
		number := math.Float64frombits(v.Fu.Fuint641)
		if math.IsNaN(number) || math.IsInf(number, 0) || number == 0 && math.Signbit(number) {
			return false
		}
		w.out = jsontext.AppendFloat(w.out, number, 64)
	case lib.EJS_TAG_STRING, lib.EJS_TAG_STRING_ROPE:
		return w.string(v)
	case lib.EJS_TAG_OBJECT:
		return depth < maxJSONDepth && w.object(objectOf(v), depth+1)
	default:
		return false
	}
	return len(w.out) < maxJSONSize
}

// string refuses a lone surrogate.
func (w *jsonWriter) string(v lib.TJSValue) bool {
	if start := uintptr(v.Fu.Fuint641); v.Ftag == lib.EJS_TAG_STRING && at[lib.TJSString](start).F__ccgo0&wideBit == 0 {
		text := bytesAt(start+unsafe.Sizeof(lib.TJSString{}), uint64(at[lib.TJSString](start).F__ccgo0))
		if !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf }) {
			return w.quote(text)
		}
	}
	address := lib.XJS_ToCStringLen2(w.tls, w.context, w.scratch, v, 0)
	if address == 0 {
		w.dropException()
		return false
	}
	defer lib.XJS_FreeCString(w.tls, w.context, address)
	return w.quote(bytesAt(address, *at[uint64](w.scratch)))
}

func (w *jsonWriter) quote(text []byte) bool {
	if len(w.out)+len(text) >= maxJSONSize {
		return false
	}
	var err error
	w.out, err = jsontext.AppendQuote(w.out, text)
	return err == nil
}

func (w *jsonWriter) object(object *lib.TJSObject, depth int) bool {
	class, shape := uintptr(object.Fclass_id), at[lib.TJSShape](object.Fshape)
	if class != lib.EJS_CLASS_OBJECT && class != lib.EJS_CLASS_ARRAY {
		return false
	}
	if shape.Fproto != uintptr(w.prototypeOf(class).Fu.Fuint641) || len(w.out) >= maxJSONSize {
		return false
	}
	values := propertiesOf(object)
	if class == lib.EJS_CLASS_ARRAY {
		// Its one property is its length.
		return object.F__ccgo16&fastArrayBit != 0 && len(values) == 1 && w.array(object, values[0], depth)
	}
	// The properties follow the shape and its hash table.
	first := object.Fshape + unsafe.Sizeof(*shape) + 4*uintptr(shape.Fprop_hash_mask+1)
	w.out = append(w.out, '{')
	start := len(w.out)
	for i, property := range unsafe.Slice(at[lib.TJSShapeProperty](first), len(values)) {
		if property.Fatom == lib.MJS_ATOM_NULL {
			continue
		}
		flags := property.F__ccgo0 >> flagsShift
		if property.Fatom&indexAtom != 0 || flags&(lib.MJS_PROP_TMASK|lib.MJS_PROP_ENUMERABLE) != lib.MJS_PROP_ENUMERABLE {
			return false
		}
		name := *at[uintptr](at[lib.TJSRuntime](w.runtime).Fatom_array + uintptr(property.Fatom)*unsafe.Sizeof(uintptr(0)))
		if at[lib.TJSString](name).F__ccgo4>>atomKindShift != lib.EJS_ATOM_TYPE_STRING || values[i].Ftag == lib.EJS_TAG_UNDEFINED {
			continue
		}
		if len(w.out) > start {
			w.out = append(w.out, ',')
		}
		if !w.key(name) || !w.value(values[i], depth) {
			return false
		}
	}
	w.out = append(w.out, '}')
	return true
}

func (w *jsonWriter) array(object *lib.TJSObject, length lib.TJSValue, depth int) bool {
	storage := (*struct {
		capacity, items uintptr
		count           uint32
	})(unsafe.Pointer(&object.Fu))
	if length.Ftag != lib.EJS_TAG_INT || uint32(length.Fu.Fuint641) != storage.count {
		return false
	}
	w.out = append(w.out, '[')
	for i := range uintptr(storage.count) {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if !w.value(*at[lib.TJSValue](storage.items + i*valueSize), depth) {
			return false
		}
	}
	w.out = append(w.out, ']')
	return true
}

// key writes a name and its colon. It refuses a name that may be an index, since those come first whenever they were added.
func (w *jsonWriter) key(name uintptr) bool {
	start := len(w.out)
	if !w.string(tagged(lib.EJS_TAG_STRING, uint64(name))) || '0' <= w.out[start+1] && w.out[start+1] <= '9' {
		return false
	}
	w.out = append(w.out, ':')
	return true
}
