//go:build unix

package toolrack_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
)

// startServer runs toolrack serve in a process of its own.
func startServer(t *testing.T, dir, db string) (*team, *exec.Cmd) {
	t.Helper()
	command := exec.CommandContext(t.Context(), testenv.Binary(t), "-C", dir, "serve", "--addr", "127.0.0.1:0", "--db", db)
	command.Env = append(os.Environ(), "TOOLRACK_TOKEN="+rackToken)
	stderr, err := command.StderrPipe()
	storetest.Must(t, err)
	storetest.Must(t, command.Start())
	t.Cleanup(func() { command.Wait() }) //nolint:errcheck // It has been killed.
	var printed string
	for lines := bufio.NewScanner(stderr); lines.Scan(); printed += lines.Text() + "\n" {
		if _, url, ok := strings.Cut(lines.Text(), " at "); ok && strings.HasPrefix(lines.Text(), "Serving") {
			go io.Copy(io.Discard, stderr) //nolint:errcheck // It ends with the process.
			return &team{t: t, url: url, db: db}, command
		}
	}
	t.Fatalf("the server did not start: %s", printed)
	return nil, nil
}

func TestDurableCallsAfterACrash(t *testing.T) {
	t.Parallel()
	storetest.Both(t, func(t *testing.T, db string) {
		var mu sync.Mutex
		effects, total, crashed := map[string]int{}, 0, make(chan struct{})
		upstream := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			mu.Lock()
			effects[r.URL.Path[1:]]++
			total++
			mu.Unlock()
			select {
			case <-crashed:
			case <-r.Context().Done():
			}
		}))
		t.Cleanup(upstream.Close)
		dir := testenv.Project(t, map[string]string{
			"toolrack.toml": fmt.Sprintf("[allow]\nnet = [%q]\n[tools.put]\nidempotent = true", upstream.Listener.Addr()),
			"tools/a.ts": `import { defineTool } from 'toolrack';
const execute = async (_, ctx) => (await fetch('` + upstream.URL + `/' + ctx.callId)).status;
export const pay = defineTool({ description: 'Pays.', execute });
export const put = defineTool({ description: 'Puts.', execute });
export const get = defineTool({ description: 'Gets.', idempotent: true, execute });`,
		})
		first, process := startServer(t, dir, db)
		again := []string{first.submit(rackToken, "put", ""), first.submit(rackToken, "get", "")}
		var once []string
		for range 14 {
			once = append(once, first.submit(rackToken, "pay", ""))
		}
		go exchange(newRequest(t, first.url, "POST /v1/tools/pay", nil, keyed("k")...))
		storetest.Eventually(t, "every place is taken", func() bool {
			mu.Lock()
			defer mu.Unlock()
			return total == 17
		})
		waiting := first.submit(rackToken, "pay", "")
		storetest.Must(t, process.Process.Kill())
		process.Wait() //nolint:errcheck // It has been killed.
		close(crashed)

		second, _ := startServer(t, dir, db)
		for _, id := range append(again, waiting) {
			second.await(rackToken, id, succeeded, `"result":200`)
		}
		for _, id := range once {
			second.await(rackToken, id, `"state":"failed"`, `"code":"unavailable"`, "had started")
		}
		repeated := member(t, second.check(rackToken, "POST /v1/tools/pay", "", keyed("k"), 503, "had started"), "id")
		second.expect(rackToken, "GET /v1/calls?code=unavailable", "", 200, append(once, repeated)...)

		mu.Lock()
		defer mu.Unlock()
		if len(effects) != 18 || total != 20 || effects[again[0]] != 2 || effects[again[1]] != 2 {
			t.Errorf("only %v may run twice, and the effects are %v", again, effects)
		}
	})
}
