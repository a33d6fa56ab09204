// Package tools tests what a tool's author sees: styles, loading, reloading, limits and faults.
package tools
