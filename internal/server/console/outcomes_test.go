package console_test

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
)

// shop serves a project whose tools ask a server for a status. Without one it never answers, and tells of each such request.
func shop(t *testing.T) (operator browser, hanging <-chan struct{}) {
	arrived := make(chan struct{}, 1)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status, err := strconv.Atoi(r.FormValue("status")); err == nil {
			w.WriteHeader(status)
			return
		}
		arrived <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(api.Close)
	return visit(t, serve(t, toolrack.Options{Dir: testenv.Project(t, map[string]string{
		"toolrack.toml": fmt.Sprintf("# for the operator alone\n[allow]\nnet = [%q]\n[servers.shop]\nopenapi = 'shop.json'\nurl = %q", api.Listener.Addr(), api.URL),
		"tools/ask.js":  fmt.Sprintf("async function execute() { await fetch(%q) }", api.URL),
		"shop.json": `{"openapi":"3.0.0","info":{"title":"Shop","version":"1"},"paths":{"/":{"get":{"operationId":"stock",
			"parameters":[{"name":"status","in":"query","schema":{"type":"integer"}}],"responses":{}}}}}`,
	})}), operatorToken), arrived
}

func TestAStoppedCallIsNotShownAsAFailure(t *testing.T) {
	operator, hanging := shop(t)
	for _, name := range []string{"ask", "shop_stock"} {
		ctx, leave := context.WithCancel(t.Context())
		go func() {
			<-hanging
			leave()
		}()
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, operator.url+"/console/tools/"+name, nil)
		must(t, err)
		if response, err := operator.client.Do(request); err == nil {
			t.Fatalf("%s was answered with %s, %v", name, response.Status, response.Body.Close())
		}
		log := "GET /console/calls?tool=" + name
		storetest.Eventually(t, "the call is logged", func() bool { return strings.Contains(operator.shows(log, ""), "call-log") })
		operator.shows(log, "", `"badge warn">Stopped`, "!badge bad")
	}
}

func TestAnAPIFailsByItsOwnFaultsAlone(t *testing.T) {
	operator, _ := shop(t)
	for _, step := range [][2]string{{"404", "Answering"}, {"500", "Failing"}, {"200", "Answering"}} {
		operator.shows("POST /console/tools/shop_stock", "arg.status="+step[0])
		operator.shows("GET /console/servers", "", step[1])
	}
}

func TestAServersToolDoesNotShowTheSettings(t *testing.T) {
	operator, _ := shop(t)
	visit(t, operator.url, operator.token("developer")).shows("GET /console/tools/shop_stock", "", "comes from the server", "!operator alone")
}

func TestACallersOwnNoIsShownAsADecision(t *testing.T) {
	operator := visit(t, serve(t, toolrack.Options{Dir: testenv.Project(t, map[string]string{
		"toolrack.toml": "[tools.pay]\napproval = true", "tools/pay.js": "function execute() {}",
	})}), operatorToken)
	question := operator.shows("POST /console/tools/pay", "json="+url.QueryEscape(`{"sum":5}`))
	token := regexp.MustCompile(`name="approval" value="([^"]+)"`).FindStringSubmatch(question)[1]
	operator.shows("POST /console/tools/pay", "deny=&approval="+url.QueryEscape(html.UnescapeString(token)), "has not run")
	newest := regexp.MustCompile(`/console/calls/\w+`).FindString(operator.shows("GET /console/calls", "", ">Denied<", "!badge bad"))
	operator.shows("GET "+newest, "", "said no", "!had no input", "!Run again")
}
