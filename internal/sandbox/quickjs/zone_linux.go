package quickjs

import "modernc.org/libc"

// LoadTimeZone reads the local time zone. Once files cannot be opened, Date would silently use UTC.
func (vm *VM) LoadTimeZone() { libc.Xtzset(vm.tls) }
