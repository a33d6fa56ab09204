package native

// releaseHandle forgets a value that JavaScript has finished with or abandoned. Doing so twice is harmless.
func releaseHandle(state *State, args Args) (any, error) {
	if running, err := Held[interface{ stop() }](state, args.Int(0)); err == nil {
		running.stop()
	}
	state.Release(args.Int(0))
	return nil, nil
}
