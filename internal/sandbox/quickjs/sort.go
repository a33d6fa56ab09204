package quickjs

import (
	"math"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// With a comparator such as `a > b ? 1 : -1`, the order depends on which pairs are compared, and which way round.
// So arrays are sorted as Node sorts them. Without a comparator every stable sort agrees, and the engine's own is used.
type sorts struct{ inPlace, copied cFunction }

func (vm *VM) mendSort(context uintptr) {
	prototype := prototypeOf(context, lib.EJS_CLASS_ARRAY)
	vm.sorts = sorts{swap(bodyOf[cFunction](vm, prototype, "sort"), sortInPlace), swap(bodyOf[cFunction](vm, prototype, "toSorted"), sortCopy)}
}

func sortCopy(tls *libc.TLS, context uintptr, this lib.TJSValue, argc int32, argv uintptr) lib.TJSValue {
	if classOf(this) != lib.EJS_CLASS_ARRAY || lib.XJS_IsFunction(tls, context, *at[lib.TJSValue](argv)) == 0 {
		return active.sorts.copied(tls, context, this, argc, argv)
	}
	length, _ := active.lengthOf(context, this) // an array's is a number
	array := lib.XJS_NewArray(tls, context)
	for i := uint32(0); i < length && !failed(array); i++ {
		item := lib.XJS_GetPropertyUint32(tls, context, this, i)
		if failed(item) || lib.XJS_DefinePropertyValueUint32(tls, context, array, i, item, lib.MJS_PROP_C_W_E) < 0 {
			active.free(array)
			return exception
		}
	}
	defer active.free(array)
	return sortInPlace(tls, context, array, argc, argv)
}

func (vm *VM) lengthOf(context uintptr, object lib.TJSValue) (uint32, bool) {
	length, ok := vm.toNumber(context, lib.XJS_GetPropertyInternal(vm.tls, context, object, lib.EJS_ATOM_length, object, 0))
	if !(length > 0) {
		return 0, ok
	}
	return uint32(min(length, math.MaxUint32)), ok
}

func sortInPlace(tls *libc.TLS, context uintptr, this lib.TJSValue, argc int32, argv uintptr) lib.TJSValue {
	vm, comparator := active, *at[lib.TJSValue](argv)
	if failed(this) {
		return exception
	}
	if classOf(this) == 0 || lib.XJS_IsFunction(tls, context, comparator) == 0 {
		return vm.sorts.inPlace(tls, context, this, argc, argv)
	}
	length, ok := vm.lengthOf(context, this)
	var items []lib.TJSValue
	defer func() {
		for _, item := range items {
			vm.free(item)
		}
	}()
	present := uint32(0)
	for i := uint32(0); i < length && ok; i++ {
		key := lib.XJS_NewAtomUInt32(tls, context, i)
		has := lib.XJS_HasProperty(tls, context, this, key)
		lib.XJS_FreeAtom(tls, context, key)
		if ok = has >= 0; has > 0 {
			present++
			item := lib.XJS_GetPropertyUint32(tls, context, this, i)
			if ok = !failed(item); item.Ftag != lib.EJS_TAG_UNDEFINED {
				items = append(items, item)
			}
		}
	}
	vm.withArguments(func(pair uintptr) lib.TJSValue {
		timSort(items, func(a, b lib.TJSValue) bool {
			// After an exception the sort runs to its end with no more calls, so that no item is lost.
			order := 0.0
			if ok {
				*at[[2]lib.TJSValue](pair) = [2]lib.TJSValue{a, b}
				order, ok = vm.toNumber(context, lib.XJS_Call(tls, context, comparator, undefined, 2, pair))
			}
			return order < 0
		})
		return undefined
	}, undefined, undefined)
	// What is undefined goes after the rest, and holes go last.
	for i := uint32(0); i < length && ok; i++ {
		switch {
		case int(i) < len(items):
			ok = lib.XJS_SetPropertyUint32(tls, context, this, i, lib.XDupValue(tls, context, items[i])) >= 0
		case i < present:
			ok = lib.XJS_SetPropertyUint32(tls, context, this, i, undefined) >= 0
		default:
			key := lib.XJS_NewAtomUInt32(tls, context, i)
			ok = lib.XJS_DeleteProperty(tls, context, this, key, lib.MJS_PROP_THROW) >= 0
			lib.XJS_FreeAtom(tls, context, key)
		}
	}
	if !ok {
		return exception
	}
	return lib.XDupValue(tls, context, this)
}
