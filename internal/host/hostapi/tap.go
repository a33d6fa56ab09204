package hostapi

import "encoding/json"

// A Request is one thing that a worker asks of the host.
type Request struct {
	Op         string
	Args, Body []byte
	// A Blocking request holds up the whole worker. A Notice gets no answer.
	Blocking, Notice bool
}

// An Answer is what [Scope.Serve] gives.
type Answer struct {
	Value, Body []byte
	Failure     *Error
}

// A Tap stands between a worker and the host, to record requests or to answer them itself.
type Tap interface {
	// Pass is given requests in the order they were made, and must not block. serve does one for real, and blocks
	// unless it is a notice. deliver hands the worker its answer, once; it does not block, and is nil for a notice.
	Pass(request Request, serve func() Answer, deliver func(Answer))
}

// CodeNotRecorded is the code of a request that a replay has no answer for.
const CodeNotRecorded = "ERR_NOT_RECORDED"

// NotRecorded is the failure of such a request.
func NotRecorded() *Error {
	return &Error{Code: CodeNotRecorded, Message: "the request is not in the recording, so it was not sent"}
}

// Seal leaves the session only the requests that are [Request.Harmless]. It comes before the first of them.
func (session *Session) Seal() { session.sealed = true }

// Harmless says whether a request reaches no network and changes nothing.
func (r Request) Harmless() bool {
	op := Lookup(r.Op)
	var args fileArgs
	return op.Is(harmless) || op.Is(harmlessIfReading) && json.Unmarshal(r.Args, &args) == nil && args.Flags == 0
}
