package tools

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
)

const socketKey = "socket-key-5d1e0c77"

// openSockets serves a WebSocket that greets with what it was sent, in two frames with a ping between them, and then echoes.
func openSockets(t *testing.T, engine string) (f *fixture, events chan string) {
	events = make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "echo" {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nfirst ")
			_, _ = io.Copy(conn, conn)
			return
		}
		if r.URL.Path == "/refuse" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		conn, _, _, err := ws.HTTPUpgrader{Protocol: func(name string) bool { return name == "chat" }}.Upgrade(r, w)
		if err != nil {
			return
		}
		defer conn.Close()
		defer func() { events <- "closed " + r.URL.Path }()
		greeting := []byte(r.URL.RawQuery + " " + r.Header.Get("X-Key"))
		events <- r.URL.Path + " " + string(greeting)
		half := len(greeting) / 4
		for _, frame := range []ws.Frame{ws.NewFrame(ws.OpText, false, greeting[:half]), ws.NewPingFrame(nil), ws.NewFrame(ws.OpContinuation, true, greeting[half:])} {
			_ = ws.WriteFrame(conn, frame)
		}
		for {
			data, opcode, err := wsutil.ReadClientData(conn)
			if err != nil || wsutil.WriteServerMessage(conn, opcode, data) != nil {
				return
			}
		}
	}))
	t.Cleanup(server.Close)
	return open(t, files{
		"package.json":  `{"dependencies": {"ws": "8.23.4"}}`,
		".env":          "KEY=" + socketKey + "\nADDRESS=ws://" + server.Listener.Addr().String() + "/whole",
		"toolrack.toml": fmt.Sprintf("engine = %q\n[secrets]\nKEY = [%[2]q]\nADDRESS = [%[2]q]", engine, server.Listener.Addr()),
		"tools/t.js": preamble + `import Package from 'ws'; import http from 'node:http';
		const host = '` + server.Listener.Addr().String() + `', key = process.env.KEY, headers = { 'x-key': key };
		const talk = (socket, ...messages) => new Promise((done) => {
			const heard = [];
			socket.binaryType = 'arraybuffer';
			socket.onopen = () => messages.forEach((message) => socket.send(message));
			socket.onmessage = ({ data }) => {
				heard.push(typeof data === 'string' ? data.replaceAll(key, 'KEY') : new Uint8Array(data).reduce((a, b) => a + b));
				if (heard.length > messages.length) socket.close(1000);
			};
			socket.onerror = ({ message }) => heard.push(message);
			socket.onclose = ({ code }) => done([socket.protocol, ...heard, code].join('|'));
		});
		const messages = ['é', new Uint8Array(300).fill(1), new Uint8Array(3 << 20).fill(1)];
		export const global = make(() => talk(new WebSocket('ws://' + host + '/?k=' + key, { protocols: ['chat'], headers }), ...messages));
		export const packaged = make(() => talk(new Package('ws://' + host + '/?k=' + key, ['chat'], { headers }), ...messages));
		export const whole = make(() => talk(new WebSocket(process.env.ADDRESS)));
		export const refused = make(() => talk(new WebSocket('ws://' + host + '/refuse')));
		export const denied = make(() => talk(new WebSocket('ws://127.0.0.1:1/')));
		export const tells = make(() => talk(new Package('ws://' + host), key));
		export const waits = make(() => new Promise(() => new WebSocket('ws://' + host + '/waits')));
		const other = (more) => new Promise((done, fail) => http.get('http://' + host, { headers: { connection: 'upgrade', upgrade: 'echo', ...more } })
			.on('error', fail).on('upgrade', async (_, socket) => done((await socket.end('second').toArray()).join(''))));
		export const raw = make(() => other());
		export const rawWithKey = make(() => other(headers));`,
	}), events
}

func TestWebSocketsPassThroughTheGuard(t *testing.T) {
	for _, engine := range []string{"embedded", "v8"} {
		t.Run(engine, func(t *testing.T) {
			f, events := openSockets(t, engine)
			await := func(want string) {
				f.eventually(want, func() bool { return len(events) > 0 && strings.HasPrefix(<-events, want) })
			}
			for _, name := range []string{"global", "packaged"} {
				f.expect(name, "", "chat|k=KEY KEY|é|300|3145728|1000")
				await("/ k=" + socketKey + " " + socketKey)
			}
			f.expect("whole", "", "| |1000")
			f.expectParts("refused", "", "status 403", "1006")
			f.expectParts("denied", "", "toolrack allow net 127.0.0.1:1", "1006")
			if result, _ := f.Call(t.Context(), "tells", nil); !strings.Contains(fmt.Sprint(result.Notices), "body = true") {
				t.Errorf("a secret in a message gave %s and the notices %q", result.Text(), result.Notices)
			}
			f.expect("raw", "", "first second")
			f.expectParts("rawWithKey", "", "denied", "other than WebSocket")

			ctx, cancel := context.WithCancel(t.Context())
			outcome := f.start(ctx, "waits")
			await("/waits")
			cancel()
			outcome()
			await("closed /waits")
		})
	}
}
