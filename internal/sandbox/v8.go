package sandbox

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox/native"
	"github.com/toolrack/toolrack/internal/sandbox/v8"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
)

// V8 says how to start a worker on that engine.
type V8 struct {
	// Deno is the program's path.
	Deno string
	// TimeZone is the name of the zone that tools are in, or empty.
	TimeZone string
	// Addons are the folders from which native code may be loaded.
	Addons []string
}

// The units that make Deno a worker.
const (
	bootUnit   = "v8/boot"
	workerUnit = "v8/worker"
)

func startV8(options Options) (*Worker, error) {
	boot, err := options.Link(bootUnit)
	if err != nil {
		return nil, err
	}
	script, err := options.Link(workerUnit)
	if err != nil {
		return nil, err
	}
	engine := options.V8
	process, err := v8.Start(v8.Options{Deno: engine.Deno, Main: boot, Memory: options.Memory, TimeZone: engine.TimeZone, Addons: engine.Addons})
	if err != nil {
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	w := attach(process, options)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outbox = append(binary.LittleEndian.AppendUint32(w.outbox, uint32(len(script))), script...)
	return w, nil
}

// computable are the functions that the host runs for V8. They keep no state, and are quick for so many bytes of arguments.
var computable = map[string]int{
	"crypto.seeded": 4 << 10, "domain.toASCII": 4 << 10, "domain.toUnicode": 4 << 10, "ip.family": 4 << 10, "os.constants": 4 << 10,
	"schema.explain": 1 << 20,
}

func (w *Worker) compute(f wire.Frame) {
	name, encoded, _ := bytes.Cut(f.Head, []byte(" "))
	var args native.Args
	if longest, known := computable[string(name)]; !known || len(encoded) > longest || json.Unmarshal(encoded, &args) != nil {
		w.refuse(f.ID, &hostapi.Error{Code: "ERR_NOT_SUPPORTED", Message: fmt.Sprintf("the host does not compute %.64q for these arguments", name)})
		return
	}
	result, err := native.Lookup(string(name))(nil, args)
	reply := wire.Frame{Kind: wire.Reply, ID: f.ID}
	if body, isBytes := result.([]byte); isBytes {
		reply.Body = body
	} else if err == nil {
		reply.Head, err = json.Marshal(result)
	}
	if err != nil {
		w.refuse(f.ID, &hostapi.Error{Message: err.Error()})
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queueReply(reply)
}
