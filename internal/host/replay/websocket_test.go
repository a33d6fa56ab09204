package replay_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestAWebSocketIsReproduced(t *testing.T) {
	testenv.Long(t)
	u := &upstream{}
	u.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number := u.requests.Add(1)
		conn, _, _, _ := ws.UpgradeHTTP(r, w)
		defer conn.Close()
		for text, err := wsutil.ReadClientText(conn); err == nil; text, err = wsutil.ReadClientText(conn) {
			_ = wsutil.WriteServerText(conn, fmt.Append(text, number, r.URL))
		}
	}))
	defer u.Close()
	packages := map[string]string{"package.json": `{"dependencies": {"ws": "8.23.4"}}`}
	withSecrets := maps.Clone(secrets)
	maps.Copy(withSecrets, packages)
	for _, class := range []string{"WebSocket", "(await import('ws')).default"} {
		body := `const socket = new (` + class + `)(url + '/?key=' + process.env.KEY);
		socket.onopen = () => socket.send('hello');
		return new Promise((resolve) => socket.onmessage = ({ data }) => { socket.onclose = ({ code }) => resolve([data, code]); socket.close(1000) })`
		file := u.record(t, body, withSecrets)
		if v := u.replay(t, file, body, packages); v.Status != replay.Same || !strings.Contains(file, `"body": "hello"`) {
			t.Errorf("%s: %s\n%s\n%s\n%.3000s", class, v.Status, v.Result, v.Requests, file)
		}
	}
}
