package quickjs

import (
	"cmp"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// The engine gets an allocator of ours, since its own limit shows only as an exception, which a tool can catch
// and which is often just null.
type memory struct {
	limit     uint64
	exhausted bool
	// large has the size that was asked for each large block. The allocator rounds those up by as much as
	// their own size, and pages that are never touched cost nothing.
	large map[uintptr]uint64
}

const (
	// firstCollection spares a toolset from collecting garbage again and again while it loads.
	firstCollection = 8 << 20
	// leastGarbage is the smallest growth that is worth a collection, close to the limit.
	leastGarbage = 256 << 10
	largeBlock   = 64 << 10
)

// Exhausted says whether an allocation has been refused since the limit was set.
func (vm *VM) Exhausted() bool { return vm.memory.exhausted }

// SetMemoryLimit changes how many bytes the VM may have allocated.
func (vm *VM) SetMemoryLimit(limit int64) {
	vm.memory.limit, vm.memory.exhausted = uint64(limit), false
}

// CollectSoon has garbage collected when the next object is made.
func (vm *VM) CollectSoon() { lib.XJS_SetGCThreshold(vm.tls, vm.runtime, 0) }

func (vm *VM) newRuntime() uintptr {
	*at[lib.TJSMallocFunctions](vm.scratch) = lib.TJSMallocFunctions{
		Fjs_malloc:             funcPointer(allocate),
		Fjs_free:               funcPointer(release),
		Fjs_realloc:            funcPointer(reallocate),
		Fjs_malloc_usable_size: funcPointer(usableSize),
	}
	runtime := lib.XJS_NewRuntime2(vm.tls, vm.scratch, 0)
	lib.XJS_SetGCThreshold(vm.tls, runtime, firstCollection)
	return runtime
}

func usableSize(tls *libc.TLS, address uintptr) lib.Tsize_t {
	if address == 0 {
		return 0
	}
	size := libc.Xmalloc_usable_size(tls, address)
	if size >= largeBlock {
		return cmp.Or(active.memory.large[address], size)
	}
	return size
}

func allocate(tls *libc.TLS, state uintptr, size lib.Tsize_t) uintptr {
	return reallocate(tls, state, 0, size)
}

func release(tls *libc.TLS, state, address uintptr) {
	at[lib.TJSMallocState](state).Fmalloc_size -= usableSize(tls, address)
	delete(active.memory.large, address)
	libc.Xfree(tls, address)
}

func reallocate(tls *libc.TLS, state, address uintptr, size lib.Tsize_t) uintptr {
	if size == 0 {
		release(tls, state, address)
		return 0
	}
	vm, used := active, &at[lib.TJSMallocState](state).Fmalloc_size
	others := *used - usableSize(tls, address)
	var moved uintptr
	if size <= vm.memory.limit && others+size <= vm.memory.limit {
		moved = libc.Xrealloc(tls, address, size)
	}
	if moved == 0 {
		vm.memory.exhausted = true
		vm.pollSoon()
		return 0
	}
	delete(vm.memory.large, address)
	if size >= largeBlock {
		vm.memory.large[moved] = size
	}
	*used = others + usableSize(tls, moved)
	vm.collectBeforeLimit(*used)
	return moved
}

// The engine next collects cycles at 1.5 times what survived, which may lie past the limit. Garbage would then count as use.
func (vm *VM) collectBeforeLimit(used uint64) {
	if vm.runtime == 0 || used > vm.memory.limit {
		return
	}
	threshold := &at[lib.TJSRuntime](vm.runtime).Fmalloc_gc_threshold
	*threshold = min(*threshold, used+max((vm.memory.limit-used)/2, leastGarbage))
}
