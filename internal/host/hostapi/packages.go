package hostapi

// packageHandles is where the handles of packages' files start, so that a replay never takes one for a handle in its recording.
const packageHandles = 1 << 30

// ReadsPackage says whether a request only reads from the toolset's packages. Those are part of its code,
// so such a request is not I/O: it is never recorded, and is served for real in a replay.
func (session *Session) ReadsPackage(r Request) bool {
	if !Lookup(r.Op).Is(HasPaths) && r.Op != "close" {
		return false
	}
	args := argsOf[struct {
		Path   string
		Handle int
	}](r.Args)
	if Lookup(r.Op).Is(AfterCancel) {
		return args.Handle >= packageHandles
	}
	// A pattern can lead out of the folder that it starts in.
	return r.Op != "file.glob" && session.guard.InPackage(args.Path) && r.Harmless()
}

func checkAddon(s *Scope, args fileArgs, _ []byte) (reply, error) {
	return reply{}, s.guard.CheckAddon(args.Path)
}
