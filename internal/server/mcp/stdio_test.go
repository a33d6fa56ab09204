package mcp

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/tool"
)

const handshake = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

// pipeIn serves input that ends at once, and gives the end of the server.
func pipeIn(t *testing.T, f *fixture, input string, out io.Writer) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- f.ServeStdio(t.Context(), strings.NewReader(input), out, 1<<20) }()
	return ended
}

func TestStdioLines(t *testing.T) {
	call := callMessage(statelessRevision, "list", "")
	wait := callMessage(statelessRevision, "wait", "")
	const answer = `"text":"[1,2]"`
	for _, test := range []struct {
		name, input string
		lines       int
		want        []string
	}{
		{"no handshake and no last newline", call, 1, []string{answer}},
		{"BOM, CRLF and blank lines", "\uFEFF" + call + "\r\n\r\n", 1, []string{answer}},
		{"not JSON", "hello\n{\"a\":\n" + call, 3, []string{`"id":null,"error":{"code":-32700`, answer}},
		{"not a message", "{}\n[]\n3\n" + call, 4, []string{`"code":-32600`, answer}},
		{"too long", strings.Repeat("x", 3<<20) + "\n" + call, 2, []string{"at most 1 MB", answer}},
		{"unknown method", handshake + `{"jsonrpc":"2.0","id":1,"method":"other"}`, 2, []string{`"code":-32601`}},
		{"batch", handshake + `[{"jsonrpc":"2.0","id":1,"method":"ping"},` + callMessage("", "list", "") + "]", 2, []string{"\n[{", `"id":1`, answer}},
		{"an id in use, then a cancellation", wait + "\n" + call + "\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`,
			1, []string{"still running"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var out strings.Builder
			if err := await(t, "the server to end", pipeIn(t, newFixture(t), test.input, &out)); err != nil {
				t.Fatal(err)
			}
			if got := strings.Count(out.String(), "\n"); got != test.lines {
				t.Errorf("got %d lines, want %d:\n%s", got, test.lines, &out)
			}
			for _, want := range test.want {
				if !strings.Contains(out.String(), want) {
					t.Errorf("the output lacks %s:\n%s", want, &out)
				}
			}
		})
	}
}

func TestStdioAnswersAfterItsInputEnds(t *testing.T) {
	const listen = `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},"_meta":{` + newMeta + "}}}\n"
	f := newFixture(t)
	var out strings.Builder
	ended := pipeIn(t, f, listen+callMessage(statelessRevision, "wait", ""), &out)
	await(t, "the call", f.started)
	close(f.release)
	if err := await(t, "the server to end", ended); err != nil || !strings.Contains(out.String(), "released") {
		t.Errorf("got %v:\n%s", err, &out)
	}
}

func TestStdioStopsTheCallsOfAClientThatDied(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not tell when a pipe's reader has gone")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	f := newFixture(t)
	pipeIn(t, f, callMessage(statelessRevision, "wait", ""), writer)
	await(t, "the call", f.started)
	reader.Close()
	await(t, "the tool to stop", f.stopped)
}

// A batch of one is always the SDK's to answer.
func TestStdioDirectPathAnswersAsTheSDKDoes(t *testing.T) {
	for _, revision := range []string{"2024-11-05", oldRevision, statelessRevision} {
		f := newFixture(t)
		f.core.Replace(core.Source{Name: "more", Tools: core.Entries(core.KindGo, []tool.Tool{
			{Name: "path", Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
				return tool.Result{Value: fmt.Appendf(nil, `"sdk %t"`, ctx.Value(clientKey{}) != nil)}, nil
			}},
			{Name: "indented", Run: func(context.Context, tool.Call) (tool.Result, error) {
				return tool.Result{Value: []byte("{\r\n \"a\": \"b\\n\"\r\n}"), Data: []byte("[\n1\n]")}, nil
			}},
			{Name: "sound", Run: func(context.Context, tool.Call) (tool.Result, error) {
				return tool.Result{Attachments: []tool.Attachment{{MediaType: "audio/wav", Data: []byte("x")}}}, nil
			}},
		}...)})
		in, requests := io.Pipe()
		answers, out := io.Pipe()
		go f.ServeStdio(t.Context(), in, out, 1<<20) //nolint:errcheck // It ends with the test.
		lines := bufio.NewScanner(answers)
		ask := func(line string) string {
			fmt.Fprintln(requests, line)
			if lines.Scan(); !isJSON(lines.Bytes()) || strings.Contains(lines.Text(), "\r") {
				t.Fatalf("%s\nwas not answered on one line: %q", line, lines.Text())
			}
			return lines.Text()
		}
		if revision == statelessRevision {
			ask(callMessage(revision, "list", ""))
		} else {
			ask(strings.Replace(handshake, "2025-03-26", revision, 1))
		}
		for _, name := range []string{"text", "nothing", "list", "rich", "brief", "typed", "garbled", "fails", "echo", "indented", "sound", "unknown"} {
			for _, arguments := range []string{"", `,"arguments":[]`, `,"arguments":{"n":9007199254740993}`, `,"arguments":{"a":1,"a":2}`} {
				call := callMessage(revision, name, arguments)
				if got, want := "["+ask(call)+"]", ask("["+call+"]"); canonical(got) != canonical(want) {
					t.Errorf("%s\ndirect: %s\nSDK:    %s", call, got, want)
				}
			}
		}
		if call := callMessage(revision, "path", ""); !strings.Contains(ask(call), "sdk false") || !strings.Contains(ask("["+call+"]"), "sdk true") {
			t.Errorf("under %s, the two did not take different paths", revision)
		}
	}
}

// serveTo gives a connection that has shaken hands.
func serveTo(ctx context.Context, t *testing.T, f *fixture) (requests io.Writer, answers io.Reader, ended <-chan error) {
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	t.Cleanup(func() { in.Close(); out.Close() })
	result := make(chan error, 1)
	go func() {
		err := f.ServeStdio(ctx, in, out, 1<<20)
		out.Close()
		result <- err
	}()
	fmt.Fprint(requests, handshake)
	if _, err := bufio.NewReader(answers).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return requests, answers, result
}

func TestStdioAtItsEnd(t *testing.T) {
	for path, form := range map[string]string{"direct": "%s\n", "SDK": "[%s]\n"} {
		t.Run(path+" does not answer the calls that it stops", func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			f := newFixture(t)
			requests, answers, _ := serveTo(ctx, t, f)
			fmt.Fprintf(requests, form, callMessage("", "wait", ""))
			await(t, "the call", f.started)
			stop()
			if got, _ := io.ReadAll(answers); len(got) > 0 {
				t.Errorf("it wrote %s", got)
			}
		})
		t.Run(path+" does not wait for a client that reads no more", func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			requests, answers, ended := serveTo(ctx, t, newFixture(t))
			fmt.Fprintf(requests, form, callMessage("", "list", ""))
			if _, err := answers.Read(make([]byte, 1)); err != nil {
				t.Error(err)
			}
			stop()
			if err := await(t, "the server to end", ended); err != nil {
				t.Error(err)
			}
		})
	}
}
