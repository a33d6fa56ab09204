//go:build !unix

package cache

func hold(string) (release func() error, held bool) { return func() error { return nil }, false }
