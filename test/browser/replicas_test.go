//go:build unix

package browser

import (
	"crypto/rand"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/testenv"
)

// onReplicas visits a proxy that alternates between two replicas. It also returns a visit of each one, past the proxy.
func onReplicas(t *testing.T, flags ...string) (*visit, [2]visit) {
	v := prepare(t)
	database := testenv.Postgres(t)
	front := httptest.NewUnstartedServer(nil)
	v.url, v.token = "http://"+front.Listener.Addr().String(), rand.Text()+rand.Text()
	env := []string{"TOOLRACK_TOKEN=" + v.token, "TOOLRACK_KEY=" + strings.Repeat("5a", 32)}
	var addresses [2]*url.URL
	for i := range addresses {
		var err error
		addresses[i], err = url.Parse(v.serve(env, append(flags, "--db", database.URL, "--public-url", v.url)...))
		must(t, err)
	}

	// Each method has its own count. So whatever a page loads meanwhile, a form goes to another replica than the last form did.
	var mu sync.Mutex
	sent := map[string]int{}
	front.Config.Handler = &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		mu.Lock()
		defer mu.Unlock()
		sent[r.In.Method]++
		r.SetURL(addresses[sent[r.In.Method]%2])
		r.Out.Host = r.In.Host
	}}
	front.Start()
	t.Cleanup(func() { _ = front.Config.Close() })

	v.openTab()
	replicas := [2]visit{*v, *v}
	for i := range replicas {
		replicas[i].url = addresses[i].String()
	}
	return v, replicas
}

func TestTwoReplicas(t *testing.T) {
	provider, flags := startProvider(t)
	v, replicas := onReplicas(t, flags...)
	provider.QueueUser(person("manager", "manager"))
	v.open("/")
	v.click("#provider")
	v.see(".who", "manager")

	v.model.Script(calls("restart_service"), llmtest.Answer{Text: "It is back."},
		llmtest.Answer{Text: "Well, this takes long.", Hold: make(chan struct{})}, llmtest.Answer{Text: "Still here."})
	v.ask("Restart it.")
	v.click("[name=approve]")
	v.see(".prose", "It is back.")
	v.restartedOnce()
	v.ask("Tell me more.")
	v.see(".prose", "Well,")
	v.click("#stop")
	v.see(".note", "Stopped.")
	v.ask("Are you there?")
	v.see(".prose", "Still here.")
	v.idle()

	developer := v.as("dev", "developer")
	v.open("/console/review")
	developer.pushGreeter("Hello", "")
	v.click(`#pending a[href$="/1"]`)
	v.click("#approve")
	v.see("main", "Version 1 is live")
	for _, replica := range replicas {
		replica.answers("POST /v1/tools/greet", `{"name":"first"}`, "Hello, first!")
	}

	// A page that stays with one replica follows what is decided on the other.
	developer.pushGreeter("Howdy", "")
	here, there := &replicas[0], &replicas[1]
	here.open("/console/review/greet/2")
	here.see("#approve", "Approve")
	there.api("POST /v1/toolsets/greet/versions/2/approve", "{}")
	here.see("#standing", "This version is live")
	here.lacks("#approve")

	v.open("/console/tools/greet")
	v.signOut()
}
