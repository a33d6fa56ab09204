package quickjs

import (
	"math"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// To turn a local time into an instant, the engine takes the zone's offset at the instant that has those digits in UTC,
// which is wrong for hours around a change of the clocks. So it is left to work in UTC, and the offset is applied here.
type dates struct {
	// These are the engine's own.
	construct, utc, offset cFunction
	set                    magicFunction
}

const (
	minute  = 60_000.0
	day     = 24 * 60 * minute
	maxTime = 1e8 * day
	// A setter's magic number has its first field, the field after its last, and whether they are local.
	localFields, localYearField = 0x001, 0x011
)

func (vm *VM) mendDates(context uintptr) {
	d, prototype := &vm.dates, prototypeOf(context, lib.EJS_CLASS_DATE)
	class := vm.Get(Value{prototype}, "constructor")
	defer vm.Free(class)
	d.utc, d.offset = *bodyOf[cFunction](vm, class.raw, "UTC"), *bodyOf[cFunction](vm, prototype, "getTimezoneOffset")
	d.construct = swap(bodyOf[cFunction](vm, prototype, "constructor"), constructDate)
	swap(bodyOf[cFunction](vm, class.raw, "parse"), parseDate)
	swap(bodyOf[cFunction](vm, prototype, "setYear"), setShortYear)
	for _, name := range []string{"setFullYear", "setMonth", "setDate", "setHours", "setMinutes", "setSeconds", "setMilliseconds"} {
		d.set = swap(bodyOf[magicFunction](vm, prototype, name), setLocalFields)
	}
}

func timeOf(date lib.TJSValue) *lib.TJSValue {
	return (*lib.TJSValue)(unsafe.Pointer(&objectOf(date).Fu))
}

// withDate calls one of the engine's methods on a date of its own, and returns the number that it gives.
func (vm *VM) withDate(time float64, method func(date lib.TJSValue) lib.TJSValue) (float64, bool) {
	date := lib.XJS_NewDate(vm.tls, vm.context, 0)
	if failed(date) {
		return 0, false
	}
	defer vm.free(date)
	*timeOf(date) = number(time)
	return vm.toNumber(vm.context, method(date))
}

// offsetAt is how many milliseconds local time is ahead at an instant.
func (vm *VM) offsetAt(instant float64) float64 {
	// This fails only when memory is exhausted, which is reported by itself.
	behind, _ := vm.withDate(instant, func(date lib.TJSValue) lib.TJSValue { return vm.dates.offset(vm.tls, vm.context, date, 0, 0) })
	return -behind * minute
}

// instantOf reads a local time. One that the clocks skip or repeat has the offset from before the change.
func (vm *VM) instantOf(local float64) float64 {
	offset := vm.offsetAt(local - day)
	if then := vm.offsetAt(local - offset); then != offset && vm.offsetAt(local-then) == then {
		offset = then
	}
	return clipTime(local - offset)
}

func clipTime(time float64) float64 {
	if math.Abs(time) > maxTime {
		return math.NaN()
	}
	return time
}

func (vm *VM) readDate(text lib.TJSValue) lib.TJSValue {
	time, local := parseDateText(vm.text(text))
	if local {
		time = vm.instantOf(time)
	}
	return number(clipTime(time))
}

func parseDate(tls *libc.TLS, context uintptr, _ lib.TJSValue, _ int32, argv uintptr) lib.TJSValue {
	text := lib.XJS_ToString(tls, context, *at[lib.TJSValue](argv))
	if failed(text) {
		return exception
	}
	defer active.free(text)
	return active.readDate(text)
}

func constructDate(tls *libc.TLS, context uintptr, newTarget lib.TJSValue, argc int32, argv uintptr) lib.TJSValue {
	vm, time := active, *at[lib.TJSValue](argv)
	switch {
	case newTarget.Ftag == lib.EJS_TAG_UNDEFINED || argc < 2 && !isString(time):
		return vm.dates.construct(tls, context, newTarget, argc, argv)
	case argc == 1:
		time = vm.readDate(time)
	default:
		local, ok := vm.toNumber(context, vm.dates.utc(tls, context, undefined, argc, argv))
		if !ok {
			return exception
		}
		time = number(vm.instantOf(local))
	}
	return vm.withArguments(func(argv uintptr) lib.TJSValue { return vm.dates.construct(tls, context, newTarget, 1, argv) }, time)
}

func setLocalFields(tls *libc.TLS, context uintptr, this lib.TJSValue, argc int32, argv uintptr, magic int32) lib.TJSValue {
	vm := active
	if classOf(this) != lib.EJS_CLASS_DATE {
		return vm.dates.set(tls, context, this, argc, argv, magic)
	}
	was, _ := vm.toNumber(context, *timeOf(this)) // it is one
	local, ok := vm.withDate(was+vm.offsetAt(was), func(date lib.TJSValue) lib.TJSValue {
		return vm.dates.set(tls, context, date, argc, argv, magic&^localFields)
	})
	if !ok {
		return exception
	}
	time := number(vm.instantOf(local))
	// A date that was invalid is left alone, since converting an argument may have set it.
	if !math.IsNaN(was) || !math.IsNaN(local) {
		*timeOf(this) = time
	}
	return time
}

func setShortYear(tls *libc.TLS, context uintptr, this lib.TJSValue, _ int32, argv uintptr) lib.TJSValue {
	year, ok := active.toNumber(context, lib.XDupValue(tls, context, *at[lib.TJSValue](argv)))
	if !ok {
		return exception
	}
	if year > -1 && year < 100 {
		year = 1900 + math.Trunc(year)
	}
	return active.withArguments(func(argv uintptr) lib.TJSValue { return setLocalFields(tls, context, this, 1, argv, localYearField) }, number(year))
}
