package toolrack_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

// Another call is running throughout, so a request that was merely cancelled would have its grace.
func TestRevokingATokenEndsItsRequestsAndTimers(t *testing.T) {
	for _, way := range []string{"running", "durable", "after its caller left"} {
		t.Run(way, func(t *testing.T) {
			arrived, left := make(chan struct{}, 2), make(chan string, 2)
			service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				arrived <- struct{}{}
				<-r.Context().Done()
				left <- r.URL.Path
			}))
			t.Cleanup(service.Close)
			m := newTeam(t, toolrack.Options{Dir: testenv.Project(t, map[string]string{
				"toolrack.toml": fmt.Sprintf("[limits]\ntimeout = '5m'\n[allow]\nnet = [%q]", service.Listener.Addr()),
				"tools/t.js": `import { defineTool } from 'toolrack';
					const make = (execute) => defineTool({ description: 'For a test.', execute });
					const aborted = Promise.withResolvers();
					let ticks = 0;
					export const hold = make(() => fetch('` + service.URL + `/other'));
					export const ask = make((_, ctx) => {
						ctx.signal.addEventListener('abort', () => aborted.resolve());
						setInterval(() => ticks++, 1).unref();
						return fetch('` + service.URL + `/revoked');
					});
					export const cancelled = make(() => aborted.promise);
					export const quiet = make(async () => { const before = ticks; await new Promise((done) => setTimeout(done, 20)); return ticks === before; });`,
			})})
			alpha, id := m.token("default", "alpha", tool.RoleCaller)
			go exchange(newRequest(t, m.url, "POST /v1/tools/hold", strings.NewReader("{}")))
			<-arrived
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			request := newRequest(t, m.url, "POST /v1/tools/ask", strings.NewReader("{}"), "Authorization", "Bearer "+alpha)
			if way == "durable" {
				request.Header.Set("Prefer", "respond-async")
			}
			go exchange(request.WithContext(ctx))
			if <-arrived; way == "after its caller left" {
				leave()
				m.expect(rackToken, "POST /v1/tools/cancelled", "{}", 200)
			}
			m.expect(rackToken, "DELETE /v1/tokens/"+id, "", 204)
			select {
			case path := <-left:
				if path != "/revoked" {
					t.Errorf("%s was aborted", path)
				}
			case <-time.After(hostapi.Grace / 2):
				t.Fatal("the request was given its grace")
			}
			m.expect(rackToken, "POST /v1/tools/quiet", "{}", 200, `"result":true`)
		})
	}
}
