// Package confine puts the kernel's wall around a worker of either engine: resource limits, Landlock and seccomp.
package confine
