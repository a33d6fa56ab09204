//go:build linux

package faults_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

var web = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

type object = map[string]any

// A client sends requests as one user.
type client struct{ base, token, tenant, user string }

// An answer has the members of every body that the suite reads. Its status is 0 if none came.
type answer struct {
	status int
	text   string

	ID, Code, Detail, Message, State, Token, Next string
	Version                                       int
	Result                                        json.RawMessage
	Calls                                         []struct{ ID, User string }
}

func (a answer) String() string { return fmt.Sprintf("%d %.600s", a.status, a.text) }

func (c client) do(route string, body any, headers ...string) (a answer) {
	method, path, _ := strings.Cut(route, " ")
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body)
	}
	request, err := http.NewRequest(method, c.base+path, bytes.NewReader(content))
	if err != nil {
		return answer{text: err.Error()}
	}
	request.GetBody = nil // or Go would repeat some requests by itself
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := web.Do(request)
	if err != nil {
		return answer{text: err.Error()}
	}
	defer response.Body.Close()
	if content, err = io.ReadAll(response.Body); err != nil {
		return answer{text: err.Error()}
	}
	_ = json.Unmarshal(content, &a) // nginx's own errors and the metrics are not JSON
	a.status, a.text = response.StatusCode, string(content)
	return a
}

func (c client) must(t testing.TB, route string, body any) answer {
	t.Helper()
	a := c.do(route, body)
	if a.status/100 != 2 {
		t.Fatalf("%s: %s", route, a)
	}
	return a
}

// insist repeats a request until it succeeds.
func (c client) insist(t testing.TB, route string, body any) (a answer) {
	t.Helper()
	defer func() {
		if a.status/100 != 2 {
			t.Logf("the last answer was %s", a)
		}
	}()
	await(t, route, func() bool {
		a = c.do(route, body)
		if a.status/100 == 4 {
			t.FailNow()
		}
		return a.status/100 == 2
	})
	return a
}

// newTenant returns its manager.
func (c client) newTenant(t testing.TB, name string) client {
	t.Helper()
	c.must(t, "POST /v1/tenants", object{"name": name})
	return c.newUser(t, name, "manager", "manager")
}

func (c client) newUser(t testing.TB, tenant, user, role string) client {
	t.Helper()
	made := c.must(t, "POST /v1/tokens", object{"tenant": tenant, "user": user, "role": role})
	return client{c.base, made.Token, tenant, user}
}

// logged gives the user of each call in the tenant's audit log.
func (c client) logged(t testing.TB) map[string]string {
	t.Helper()
	users := map[string]string{}
	for cursor := ""; ; {
		page := c.insist(t, "GET /v1/calls?limit=1000&cursor="+url.QueryEscape(cursor), nil)
		for _, call := range page.Calls {
			users[call.ID] = call.User
		}
		if cursor = page.Next; cursor == "" {
			return users
		}
	}
}

// echoVersion is an upload of testdata/echo.ts as the tool name.
func echoVersion(t testing.TB, name string, version int) object {
	return object{"files": object{"tools/" + name + ".ts": echoSource(t, version)}}
}

func echoSource(t testing.TB, version int) string {
	return source(t, "echo.ts", "VERSION", fmt.Sprint(version))
}

func (c client) call(name, text string, headers ...string) answer {
	return c.do("POST /v1/tools/"+name, object{"text": text}, headers...)
}

func (a answer) echoes(version int, text string) bool {
	return a.status == 200 && string(a.Result) == fmt.Sprintf(`"%d:%s"`, version, text)
}
