package engine

import (
	"math"
	"strconv"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// The engine's own JSON.stringify lists each object's keys into a new array and looks each one up again, which was
// a third of a call that relays an API. Plain data is instead read straight from the engine's structures.
// What stands here follows their layout, and a test holds it equal to JSON.stringify.
const (
	fastArrayBit = 0x10
	// A property's flags are the top bits of its first word.
	flagsShift = 26
	// maxJSONDepth also ends the walk of a cycle, and maxJSONSize that of a value which is shared many times over.
	maxJSONDepth = 100
	maxJSONSize  = 16 << 20
)

// PlainJSON returns a JavaScript function that gives what JSON.stringify gives for plain objects, arrays and
// primitives, and undefined for a value that holds anything else. It does not look for a toJSON on their prototypes.
func (vm *VM) PlainJSON() (Value, error) {
	return vm.result(lib.XJS_NewCFunction2(vm.tls, vm.context, funcPointer(writePlainJSON), 0, 1, lib.EJS_CFUNC_generic, 0))
}

type jsonWriter struct {
	*VM
	out []byte
	// keys has each name that has been met, quoted and with its colon. It is empty for a symbol.
	keys map[lib.TJSAtom]string
}

func writePlainJSON(_ *libc.TLS, _ uintptr, _ lib.TJSValue, _ int32, argv uintptr) lib.TJSValue {
	w := jsonWriter{VM: active, out: make([]byte, 0, 512), keys: map[lib.TJSAtom]string{}}
	if !w.value(*at[lib.TJSValue](argv), 0) {
		return undefined
	}
	return newString(active, w.out)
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
		return depth < maxJSONDepth && w.object(at[lib.TJSObject](uintptr(v.Fu.Fuint641)), depth+1)
	default:
		return false
	}
	return len(w.out) < maxJSONSize
}

// string refuses a lone surrogate.
func (w *jsonWriter) string(v lib.TJSValue) bool {
	address := lib.XJS_ToCStringLen2(w.tls, w.context, w.scratch, v, 0)
	if address == 0 {
		w.dropException()
		return false
	}
	defer lib.XJS_FreeCString(w.tls, w.context, address)
	text := bytesAt(address, *at[uint64](w.scratch))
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
	prototype := at[lib.TJSValue](at[lib.TJSContext](w.context).Fclass_proto + class*valueSize)
	if shape.Fproto != uintptr(prototype.Fu.Fuint641) || len(w.out) >= maxJSONSize {
		return false
	}
	values := unsafe.Slice(at[lib.TJSValue](object.Fprop), shape.Fprop_count)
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
		key, ok := w.key(property.Fatom)
		if flags := property.F__ccgo0 >> flagsShift; !ok || flags&(lib.MJS_PROP_TMASK|lib.MJS_PROP_ENUMERABLE) != lib.MJS_PROP_ENUMERABLE {
			return false
		}
		if key == "" || values[i].Ftag == lib.EJS_TAG_UNDEFINED {
			continue
		}
		if len(w.out) > start {
			w.out = append(w.out, ',')
		}
		if w.out = append(w.out, key...); !w.value(values[i], depth) {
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

// key refuses a name that may be an index, since those come first whenever they were added.
func (w *jsonWriter) key(atom lib.TJSAtom) (string, bool) {
	if key, ok := w.keys[atom]; ok {
		return key, true
	}
	name := lib.XJS_AtomToValue(w.tls, w.context, atom)
	defer w.free(name)
	if name.Ftag == lib.EJS_TAG_SYMBOL {
		return "", true
	}
	start := len(w.out)
	if name.Ftag != lib.EJS_TAG_STRING || !w.string(name) || '0' <= w.out[start+1] && w.out[start+1] <= '9' {
		return "", false
	}
	w.keys[atom], w.out = string(w.out[start:])+":", w.out[:start]
	return w.keys[atom], true
}
