//go:build unix

package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/sandbox/launch"
	"github.com/toolrack/toolrack/internal/sandbox/wire"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// An impostor is a worker whose pipes the test holds, as would one who had taken over the engine. Its process only waits to be killed.
type impostor struct {
	*Worker
	t     *testing.T
	says  *os.File
	hears *bufio.Reader
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newImpostor(t *testing.T, dir string, allow config.Allow) *impostor {
	return impersonate(t, exec.Command("sleep", "120"), Options{
		Memory: 1 << 20, CPU: time.Minute,
		Session: hostapi.NewSession(guard.New(guard.Options{Dir: dir, Toolset: config.Toolset{Allow: allow}})),
		Link:    func(string) ([]byte, error) { <-t.Context().Done(); return nil, nil },
	})
}

func impersonate(t *testing.T, standIn *exec.Cmd, options Options) *impostor {
	hears, in, err := os.Pipe()
	must(t, err)
	out, says, err := os.Pipe()
	must(t, err)
	must(t, hears.SetDeadline(time.Now().Add(time.Minute)))
	p := &launch.Process{Cmd: standIn, In: in, Out: out}
	must(t, p.Cmd.Start())
	w := attach(p, options)
	t.Cleanup(func() {
		says.Close()
		w.Close()
		hears.Close()
	})
	_, err = says.WriteString(wire.Greeting)
	must(t, err)
	return &impostor{w, t, says, bufio.NewReader(hears)}
}

func (i *impostor) say(f wire.Frame) {
	_, err := i.says.Write(f.AppendTo(nil))
	must(i.t, err)
}

func (i *impostor) hear() wire.Frame {
	f, err := wire.Read(i.hears)
	must(i.t, err)
	return f
}

// begin starts a call whose items answer with the user's name.
func (i *impostor) begin(ctx context.Context, user string) (id uint32, outcome <-chan Outcome) {
	ctx = hostapi.WithData(ctx, &hostapi.Data{Items: func(context.Context, json.RawMessage) (json.RawMessage, error) { return json.Marshal(user) }})
	done := make(chan Outcome, 1)
	go func() {
		outcome, _ := i.Do(ctx, Job{Subject: "a_tool", CallID: "call-of-" + user, Timeout: time.Minute, CPU: time.Minute})
		done <- outcome
	}()
	return i.hear().ID, done
}

// ask makes a request in the name of a call, and gives all of the answer.
func (i *impostor) ask(call uint32, head string) (text string, served bool) {
	i.say(wire.Frame{Kind: wire.Request, ID: 1, Arg: call, Head: []byte(head), Body: []byte("{}")})
	f := i.hear()
	return string(f.Head) + string(f.Body), f.Kind == wire.Reply
}

func TestGarbageEndsTheWorker(t *testing.T) {
	link := wire.Frame{Kind: wire.Link, Head: []byte("unit")}
	for name, garbage := range map[string][]byte{
		"text":               []byte("Segmentation fault, or something like it\n"),
		"zeros":              make([]byte, 64),
		"a frame of 8 GB":    append([]byte{byte(wire.Result)}, bytes.Repeat([]byte{0xff}, 16)...),
		"an unknown kind":    wire.Frame{Kind: 200}.AppendTo(nil),
		"a kind of the host": wire.Frame{Kind: wire.Call, ID: 1}.AppendTo(nil),
		"two links at once":  link.AppendTo(link.AppendTo(nil)),
	} {
		t.Run(name, func(t *testing.T) {
			w := newImpostor(t, t.TempDir(), config.Allow{})
			_, outcome := w.begin(t.Context(), "alpha")
			_, err := w.says.Write(garbage)
			must(t, err)
			if failure := (<-outcome).Failure; failure == nil || failure.Code != tool.Unavailable || !strings.Contains(failure.Message, "broke the protocol") {
				t.Fatalf("the call ended with %v", failure)
			}
			<-w.Ended()
			if state := w.process.Cmd.ProcessState; w.Usable() || state.String() != "signal: killed" {
				t.Errorf("usable: %v; the process: %v", w.Usable(), state)
			}
		})
	}
}

func TestForgedFramesGainNoGrant(t *testing.T) {
	dir := testenv.Project(t, map[string]string{"data/ledger": "balance"})
	granted, forger := newImpostor(t, dir, config.Allow{Read: []string{"data"}}), newImpostor(t, dir, config.Allow{})
	theirs, _ := granted.begin(t.Context(), "alpha")
	own, _ := forger.begin(t.Context(), "beta")
	args := fmt.Sprintf(` {"path":%q}`, filepath.Join(dir, "data", "ledger"))
	opened, _ := granted.ask(theirs, "file.open"+args)
	reads := []string{"file.readFile" + args, `file.read {"length":7,"position":0,"handle":` + opened + `}`}
	for _, head := range reads {
		if text, _ := granted.ask(theirs, head); !strings.Contains(text, "balance") {
			t.Fatalf("%s with the grant: %s", head, text)
		}
		for _, call := range []uint32{0, own, theirs, 1 << 31} {
			if text, served := forger.ask(call, head); served {
				t.Errorf("%s as call %d was served: %s", head, call, text)
			}
		}
	}
}

func TestForgedFramesGainNoScope(t *testing.T) {
	other, forger := newImpostor(t, t.TempDir(), config.Allow{}), newImpostor(t, t.TempDir(), config.Allow{})
	const items = "items.call {}"
	ended, outcome := forger.begin(t.Context(), "beta")
	if text, _ := forger.ask(ended, items); text != `"beta"` {
		t.Fatalf("its own call's items: %s", text)
	}
	forger.say(wire.Frame{Kind: wire.Result, ID: ended})
	<-outcome

	ctx, cancel := context.WithCancel(t.Context())
	cancelled, outcome := forger.begin(ctx, "gamma")
	cancel()
	<-outcome
	forger.hear()

	other.mu.Lock()
	other.lastID = 100
	other.mu.Unlock()
	foreign, outcome := other.begin(t.Context(), "alpha")
	forger.say(wire.Frame{Kind: wire.Result, ID: foreign, Body: []byte("forged")})
	for name, call := range map[string]uint32{"no call": 0, "an ended call": ended, "a cancelled call": cancelled, "another worker's call": foreign} {
		if text, served := forger.ask(call, items); served {
			t.Errorf("it read items as %s: %s", name, text)
		}
	}
	other.say(wire.Frame{Kind: wire.Result, ID: foreign, Body: []byte("true")})
	if got := string((<-outcome).Body); got != "true" {
		t.Errorf("another worker's call got the result %q", got)
	}
}
