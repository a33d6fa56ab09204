// Package native is the computation that the sandbox's JavaScript leaves to Go: parsing, encoding, hashing,
// compressing. It runs inside the confined worker and does no I/O.
package native

// A Func is called from JavaScript. It returns nil, a bool, an int, a float64, a string, a []byte (which
// arrives as a Uint8Array), a []any of these, or any other value, which arrives by way of JSON.
type Func func(state *State, args Args) (any, error)

// Args are the arguments of a call. Each is nil, a bool, a float64, a string, or a []byte for an ArrayBuffer
// or a view of one. Bytes are the engine's own memory: they may be written to, and must not be kept.
// A lone surrogate in a string arrives as its three bytes of WTF-8.
type Args []any

// String returns argument i, or "" if it is no string.
func (a Args) String(i int) string { return argument[string](a, i) }

// Bytes returns argument i, which may be bytes or a string.
func (a Args) Bytes(i int) []byte {
	if text := a.String(i); text != "" {
		return []byte(text)
	}
	return argument[[]byte](a, i)
}

// Float returns argument i, or 0 if it is no number.
func (a Args) Float(i int) float64 { return argument[float64](a, i) }

// Int returns argument i without its fraction.
func (a Args) Int(i int) int { return int(a.Float(i)) }

// Bool returns argument i, or false if it is no boolean.
func (a Args) Bool(i int) bool { return argument[bool](a, i) }

func argument[T any](a Args, i int) (value T) {
	if i < len(a) {
		value, _ = a[i].(T)
	}
	return value
}

// An Error is thrown in JavaScript with this name (TypeError, RangeError; Error if empty) and code.
// Any other error is thrown as a plain Error.
type Error struct {
	Name, Code, Message string
}

func (e *Error) Error() string { return e.Message }

// State holds the Go values that one worker's JavaScript has handles to, such as a running hash.
type State struct {
	held map[int]any
	last int
	// crowd is how many values were held when that was last found to be many, or the fewest since.
	crowd int
}

// Hold keeps value until it is released, and returns its handle.
func (s *State) Hold(value any) int {
	if s.held == nil {
		s.held = map[int]any{}
	}
	s.last++
	s.held[s.last] = value
	return s.last
}

// Crowded says, once, that the number of values held has doubled. Some may belong to objects that are garbage.
func (s *State) Crowded() bool {
	const few = 64
	s.crowd = min(s.crowd, len(s.held))
	if len(s.held) < 2*s.crowd+few {
		return false
	}
	s.crowd = len(s.held)
	return true
}

// Release forgets a handle.
func (s *State) Release(handle int) { delete(s.held, handle) }

// Held returns the value behind a handle.
func Held[T any](s *State, handle int) (T, error) {
	value, ok := s.held[handle].(T)
	if !ok {
		return value, &Error{Code: "ERR_INVALID_STATE", Message: "this object has been closed"}
	}
	return value, nil
}
