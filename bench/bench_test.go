//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for a contender's server.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "adder" {
		fmt.Fprintln(os.Stderr, serveAdder(transport(os.Args[2]), os.Args[3]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

type addition struct {
	ID     int
	Params struct{ Arguments struct{ A, B int } }
}

// answer has its fault for one input only.
func (a addition) answer(fault string) []byte {
	sum := a.Params.Arguments.A + a.Params.Arguments.B
	if a.Params.Arguments.A == 2 {
		switch fault {
		case "miscounts":
			sum++
		case "dies":
			fmt.Fprintln(os.Stderr, "out of luck")
			os.Exit(1)
		}
	}
	return answerOf(a.ID, object{"sum": sum}, object{"sum": sum})
}

func answerOf(id int, text, structured any) []byte {
	content := []object{{"type": "text", "text": string(encode(text))}}
	return encode(object{"id": id, "result": object{"content": content, "structuredContent": structured}})
}

func serveAdder(over transport, fault string) error {
	for in := json.NewDecoder(os.Stdin); over == overStdio; {
		var a addition
		if err := in.Decode(&a); err != nil {
			return err
		}
		fmt.Printf("%s\n", a.answer(fault))
	}
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Serving at http://%s\n", listener.Addr())
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var a addition
		if json.NewDecoder(r.Body).Decode(&a) != nil || fault == "refuses" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		if fault == "chunks" {
			w.(http.Flusher).Flush()
		}
		_, _ = w.Write(a.answer(fault))
	}))
}

// standIn has a contender served by the adder for the length of a test.
func standIn(t *testing.T, c *contender, fault string) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	original := *c
	t.Cleanup(func() { *c = original })
	c.command = func(_ context.Context, _ *trial, over transport) ([]string, error) {
		return []string{self, "adder", string(over), fault}, nil
	}
}

func TestFaultFailsTheRunAndSparesTheRest(t *testing.T) {
	for _, test := range []struct {
		name, fault, want string
		method            method
	}{
		{"stdio right", "none", "", oneAtATime},
		{"stdio wrong", "miscounts", "wrong answer", oneAtATime},
		{"stdio dies", "dies", "out of luck", oneAtATime},
		{"http right", "none", "", underLoad},
		{"http chunked", "chunks", "", underLoad},
		{"http wrong", "miscounts", "wrong answer", underLoad},
		{"http refused", "refuses", "503", underLoad},
	} {
		t.Run(test.name, func(t *testing.T) {
			standIn(t, toolrack, test.fault)
			standIn(t, bun, "none")
			// Even a client that has time for a single call must meet the fault.
			faulty := func(ctx context.Context, p *project) error {
				err := sums(ctx, p)
				p.calls = p.calls[2:]
				return err
			}
			r := &rig{pace: pace{rounds: 2, window: 30 * time.Millisecond}, source: ".", work: t.TempDir(), progress: io.Discard}
			var out strings.Builder
			err := r.compare(t.Context(), []measure{
				{"first", "First", "plain", faulty, test.method, onlyBun, onlyBun},
				{"second", "Second", "plain", sums, starts, onlyBun, onlyBun},
			}, &out)
			fails := test.want != ""
			if (err != nil) != fails || !strings.Contains(out.String(), test.want) {
				t.Errorf("got the error %v, want a report with %q:\n%s", err, test.want, &out)
			}
			for line := range strings.Lines(out.String()) {
				wantFailed := 0
				if fails && strings.HasPrefix(line, "| First") {
					wantFailed = 1
				}
				if strings.Count(line, "| failed ") != wantFailed || wantFailed == 1 && strings.Contains(line, "×") {
					t.Errorf("want %d failed cells, and no ratio beside one: %s", wantFailed, line)
				}
			}
			if !strings.Contains(out.String(), "| Second") {
				t.Errorf("the next measure is missing:\n%s", &out)
			}
		})
	}
}

func TestCheckAfterARightAnswer(t *testing.T) {
	right, wrong := object{"sum": 3}, object{"sum": 4}
	e := &exchange{id: 7, want: encode(right)}
	if e.check(nil) == nil {
		t.Error("an empty answer was accepted")
	}
	for name, answer := range map[string][]byte{
		"text":           answerOf(7, wrong, right),
		"structure":      answerOf(7, right, wrong),
		"no structure":   answerOf(7, right, nil),
		"id":             answerOf(8, right, right),
		"cut short":      answerOf(7, right, right)[:40],
		"protocol error": []byte(`{"id":7,"error":{"code":-32602}}`),
		"tool error":     []byte(`{"id":7,"result":{"isError":true,"content":[{"text":"{\"sum\":3}"}],"structuredContent":{"sum":3}}}`),
	} {
		if err := e.check(answerOf(7, right, right)); err != nil {
			t.Fatal(err)
		}
		if e.check(answer) == nil {
			t.Errorf("%s: accepted %s", name, answer)
		}
	}
}

func TestRoundsInterleaveAndGiveMedians(t *testing.T) {
	values := map[*contender][]float64{toolrack: {3, 900, 1}, bun: {12, 0.5, 13}}
	var order []string
	scripted := method{[]figure{{label: "ms"}}, func(_ context.Context, t *trial) (sampler, error) {
		return func() ([]float64, error) {
			order = append(order, t.contender.name)
			return []float64{values[t.contender][len(t.samples)]}, nil
		}, nil
	}}
	r := &rig{pace: pace{rounds: 3}, source: ".", work: t.TempDir()}
	row := r.take(t.Context(), measure{"m", "M", "plain", sums, scripted, onlyBun, onlyBun}).row(0)
	if want := []string{"M: ms", "lower", "3.00", "", "12.0", "", "", "", "0.25× Bun"}; !slices.Equal(row, want) {
		t.Errorf("got %q, want %q", row, want)
	}
	if got, want := strings.Join(order, " "), "toolrack Bun Bun toolrack toolrack Bun"; got != want {
		t.Errorf("got the turns %q, want %q", got, want)
	}
}

func TestUsageCountsDescendants(t *testing.T) {
	s, err := startSession(exec.Command("sh", "-c", `sh -c 'echo ready; read line; :'; :`))
	if err != nil {
		t.Fatal(err)
	}
	defer s.finish()
	if _, err := s.answers.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	if members, err := family([]*process{s.process}); err != nil || len(members) != 2 {
		t.Errorf("got %v, %v; want the shell and its child", members, err)
	}
}
