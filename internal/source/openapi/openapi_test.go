package openapi_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/replay"
	"github.com/toolrack/toolrack/internal/schema"
	"github.com/toolrack/toolrack/internal/source/openapi"
	"github.com/toolrack/toolrack/tool"
)

const key = "made-up/key-5521"

// A shop is a description, served against a server that answers most paths with the request itself.
type shop struct {
	*openapi.API
	host     string
	requests atomic.Int64
	tools    []tool.Tool
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	answer := func(mediaType string, status int, body string) {
		w.Header().Set("Content-Type", mediaType)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
	switch filepath.Base(r.URL.Path) {
	case "json":
		answer("application/vnd.shop+json", 200, `{ "id": 9007199254740993, "a": "<b>" }`)
	case "latin":
		answer("text/plain; charset=iso-8859-1", 200, "caf\xe9")
	case "image":
		answer("image/png", 200, "\x89PNG")
	case "created":
		w.Header().Set("Location", "/orders/7")
		w.WriteHeader(201)
	case "refused":
		answer("application/json", 422, `{"why":"`+r.Header.Get("X-Key")+` is spent"}`)
	case "large":
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		fmt.Fprint(packed, strings.Repeat("x", 1<<20), r.Header.Get("X-Key"))
		packed.Close()
	case "away":
		http.Redirect(w, r, "http://localhost"+strings.TrimPrefix(s.host, "127.0.0.1"), http.StatusFound)
	case "broken":
		panic(http.ErrAbortHandler)
	case "never":
		<-r.Context().Done()
	default:
		body, _ := io.ReadAll(r.Body)
		parts := []string{r.Method, r.RequestURI, r.Header.Get("X-Tag"), r.Header.Get("Cookie"), r.Header.Get("Content-Type"), string(body)}
		answer("text/plain", 200, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " "))
	}
}

func writeFiles(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// open serves a description. base follows the host in the server's url.
func open(t *testing.T, base, description string) *shop {
	t.Helper()
	s := &shop{}
	upstream := httptest.NewServer(s)
	t.Cleanup(upstream.Close)
	s.host = upstream.Listener.Addr().String()
	settings, err := config.Parse(fmt.Appendf(nil, `[servers.shop]
		openapi = "api.yaml"
		url = "http://%s%s"
		headers = { X-Key = "${KEY}" }
		secrets = { KEY = ["%[1]s"] }`, s.host, base))
	if err != nil {
		t.Fatal(err)
	}
	server, dir := settings.Servers[0], writeFiles(t, t.TempDir(), map[string]string{"api.yaml": description})
	if s.API, err = openapi.Read(t.Context(), openapi.Options{Dir: dir, Server: server}); err != nil || len(s.LeftOut) > 0 {
		t.Fatal(err, s.LeftOut)
	}
	g := guard.New(guard.Options{Dir: dir, Toolset: server.Toolset, Env: config.FixedEnv(map[string]string{"KEY": key})})
	if s.tools, err = s.Tools(server, g, false); err != nil {
		t.Fatal(err)
	}
	return s
}

// run calls the first tool with input that its schema accepts.
func (s *shop) run(ctx context.Context, input string) (tool.Result, error) {
	compiled, err := schema.Compile(s.tools[0].FullSchema)
	if err != nil {
		return tool.Result{}, err
	}
	prepared, err := compiled.Prepare([]byte(input), schema.Rules{Validate: true})
	if err != nil {
		return tool.Result{}, tool.Errorf(tool.InvalidInput, "%v", err)
	}
	return s.tools[0].Run(ctx, tool.Call{Tool: s.tools[0].Name, Input: prepared})
}

// expect takes inputs, each followed by its result. One that ends in … is the start of it.
func (s *shop) expect(t *testing.T, cases ...string) {
	t.Helper()
	for pair := range slices.Chunk(cases, 2) {
		before := s.requests.Load()
		result, err := s.run(t.Context(), pair[0])
		got := result.Text()
		if err != nil {
			got = err.Error()
		}
		if start, open := strings.CutSuffix(pair[1], "…"); got != pair[1] && (!open || !strings.HasPrefix(got, start)) {
			t.Errorf("%s gave\n%.500q, want\n%.500q", pair[0], got, pair[1])
		}
		if strings.HasPrefix(got, "invalid_input") && s.requests.Load() != before {
			t.Errorf("%s was sent", pair[0])
		}
	}
}

func operation(version, path, method, fields string) string {
	return fmt.Sprintf("openapi: %s\npaths:\n  %s:\n    %s: {%s}\n", version, path, method, fields)
}

func TestParameterStyles(t *testing.T) {
	for settings, want := range map[string][3]string{
		"in: path":                                   {"/a%20b", "/1,x%2Cy", "/R,1,G,2"},
		"in: path, explode: true":                    {"/a%20b", "/1,x%2Cy", "/R=1,G=2"},
		"in: path, style: label":                     {"/.a%20b", "/.1,x%2Cy", "/.R,1,G,2"},
		"in: path, style: label, explode: true":      {"/.a%20b", "/.1.x%2Cy", "/.R=1.G=2"},
		"in: path, style: matrix":                    {"/;c=a%20b", "/;c=1,x%2Cy", "/;c=R,1,G,2"},
		"in: path, style: matrix, explode: true":     {"/;c=a%20b", "/;c=1;c=x%2Cy", "/;R=1;G=2"},
		"in: query":                                  {"/?c=a%20b", "/?c=1&c=x%2Cy", "/?R=1&G=2"},
		"in: query, allowReserved: true":             {"/?c=a%20b", "/?c=1&c=x,y", "/?R=1&G=2"},
		"in: query, explode: false":                  {"/?c=a%20b", "/?c=1,x%2Cy", "/?c=R,1,G,2"},
		"in: query, style: spaceDelimited":           {"/?c=a%20b", "/?c=1%20x%2Cy", "/?c=R%201%20G%202"},
		"in: query, style: pipeDelimited":            {"/?c=a%20b", "/?c=1%7Cx%2Cy", "/?c=R%7C1%7CG%7C2"},
		"in: query, style: deepObject":               {"/?c=a%20b", "/?c%5B0%5D=1&c%5B1%5D=x%2Cy", "/?c%5BR%5D=1&c%5BG%5D=2"},
		"in: query, content: {application/json: {}}": {"/?c=%22a%20b%22", "/?c=%5B1%2C%22x%2Cy%22%5D", "/?c=%7B%22R%22%3A1%2C%22G%22%3A2%7D"},
		"in: cookie, explode: false":                 {"/ c=a%20b", "/ c=1,x%2Cy", "/ c=R,1,G,2"},
	} {
		t.Run(settings, func(t *testing.T) {
			path := "/"
			if strings.Contains(settings, "path") {
				path = "/{c}"
			}
			open(t, "", operation("3.1.0", path, "get", "parameters: [{name: c, "+settings+"}]")).expect(t,
				`{"c":"a b"}`, "GET "+want[0], `{"c":[1,"x,y"]}`, "GET "+want[1], `{"c":{"R":1,"G":2}}`, "GET "+want[2])
		})
	}
}

func TestArgumentsStayText(t *testing.T) {
	s := open(t, "/v1/?account=1", operation("3.0.3", "/items/{id}/x", "get", `parameters: [
      {name: id, in: query}, {name: id, in: path}, {name: X-Tag, in: header}, {name: filter, in: query, allowReserved: true},
      {name: account, in: query, required: true}, {name: x-key, in: header, required: true}, {name: Host, in: header}]`))
	s.expect(t,
		`{"id":"../a?b#c\r\n\\%2e{id}"}`, "GET /v1/items/..%2Fa%3Fb%23c%0D%0A%5C%252e%7Bid%7D/x?account=1",
		`{"id":9007199254740993,"query_id":"é","X-Tag":["a","b"],"filter":null}`, "GET /v1/items/9007199254740993/x?account=1&id=%C3%A9 a,b",
		`{"id":1,"filter":"a/b&account=2#"}`, "GET /v1/items/1/x?account=1&filter=a/b%26account%3D2%23",
		`{"id":".."}`, "invalid_input: {id} in the path cannot be…",
		`{"id":["."]}`, "invalid_input: {id} in the path cannot be…",
		`{"id":""}`, "invalid_input: id: must not be empty…",
		`{"id":1,"X-Tag":"a\r\nX-Key: b"}`, "invalid_input: X-Tag: is sent as a header…",
		`{"id":1,"filter":{"account":2}}`, "invalid_input: filter: cannot have the field account…",
		`{"id":1,"filter":{"`+strings.Repeat("n", 1001)+`":2}}`, "invalid_input: filter: the names…",
	)
	if listed := string(s.tools[0].InputSchema); strings.Contains(listed, "Host") || strings.Contains(listed, "x-key") || strings.Contains(listed, "account") {
		t.Errorf("a caller may set what is fixed: %s", listed)
	}
}

func TestBodies(t *testing.T) {
	post := func(content string) *shop {
		return open(t, "", operation("3.0.3", "/", "post", "requestBody: {content: {"+content+"}}"))
	}
	post(`text/xml: {}, application/json: {}`).expect(t,
		`{"body": {"b": 1.10, "a": "<"}}`, `POST / application/json {"b":1.10,"a":"<"}`, `{}`, "POST /")
	post(`text/csv: {}`).expect(t, `{"body":"a,b"}`, "POST / text/csv a,b")
	post(`"*/*": {schema: {format: binary}}`).expect(t,
		`{"body":{"base64":"aGk=","mediaType":"image/png"}}`, "POST / image/png hi",
		`{"body":{"base64":"!"}}`, "invalid_input: body.base64: …",
		`{"body":{"text":"","mediaType":"a/b\r\nX: y"}}`, "invalid_input: body.mediaType: …",
		`{"body":{}}`, "invalid_input: body: a file needs either text or base64")
	post(`application/x-www-form-urlencoded: {encoding: {lines: {style: deepObject}}}`).expect(t,
		`{"body":{"a":["x&y",2],"none":null,"o":{"k":1},"lines":[{"n":true}]}}`,
		"POST / application/x-www-form-urlencoded a=x%26y&a=2&o=%7B%22k%22%3A1%7D&lines%5B0%5D%5Bn%5D=true",
		`{"body":"a=1"}`, "invalid_input: body: must be an object…")

	part := "--toolrack-form-boundary\r\nContent-Disposition: form-data; name="
	post(`multipart/form-data: {schema: {properties: {f: {type: array, items: {type: string, format: binary}}}}}`).expect(t,
		`{"body":{"n":1,"o":{"k":1},"f":["one",{"base64":"aGk=","name":"a\"\n.png","mediaType":"image/png"}]}}`,
		"POST / multipart/form-data; boundary=toolrack-form-boundary "+part+"\"n\"\r\n\r\n1\r\n"+
			part+"\"o\"\r\nContent-Type: application/json\r\n\r\n{\"k\":1}\r\n"+
			part+"\"f\"; filename=\"f\"\r\nContent-Type: application/octet-stream\r\n\r\none\r\n"+
			part+"\"f\"; filename=\"a%22%0A.png\"\r\nContent-Type: image/png\r\n\r\nhi\r\n--toolrack-form-boundary--\r\n")
	result, err := post(`multipart/form-data: {}`).run(t.Context(), `{"body":{"n":"\r\n--toolrack-form-boundary--"}}`)
	if err != nil || strings.Count(result.Text(), "toolrack-form-boundary") != 1 {
		t.Errorf("a field can end the form: %q, %v", result.Text(), err)
	}
}

func TestSchemas(t *testing.T) {
	post := func(version, schemas string) *shop {
		return open(t, "", operation(version, "/", "post", `requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/A"}}}}`)+
			"components:\n  schemas:"+strings.ReplaceAll(schemas, "@", "#/components/schemas/"))
	}
	const sent, refused = "POST /…", "invalid_input: …"
	post("3.0.3", `
    Shared: &shared {type: object, required: [id, n]}
    Id: {type: string, readOnly: true}
    N: {type: integer, minimum: 0, exclusiveMinimum: true}
    A:
      <<: *shared
      properties:
        id: {$ref: "@Id"}
        n: {$ref: "@N", maximum: 1}
        day: {type: string, enum: [2024-01-02, no], nullable: true}
        odd: {type: file, pattern: "(", required: true}
        children: {type: array, items: {$ref: "@A"}}`).expect(t,
		`{"body":{"n":2,"day":"2024-01-02","odd":1,"children":[{"n":1,"day":null},{"n":1,"day":"no"}]}}`, sent,
		`{"body":{"n":1,"children":[{"n":1,"children":[{"n":0}]}]}}`, refused,
		`{"body":{"n":1,"day":"yes"}}`, refused, `{"body":{}}`, refused)
	post("3.1.0", `
    N: {type: [integer, "null"], exclusiveMinimum: 0}
    A: {type: object, properties: {n: {$ref: "@N", maximum: 5}}, oneOf: [{$ref: "@Cat"}, {$ref: "@Dog"}]}
    Cat: {allOf: [{$ref: "@A"}, {required: [purrs]}]}
    Dog: {allOf: [{$ref: "@A"}, {required: [barks]}]}`).expect(t,
		`{"body":{"n":5,"purrs":1,"barks":1}}`, sent, `{"body":{"n":null,"barks":1}}`, sent,
		`{"body":{"n":6,"purrs":1}}`, refused, `{"body":{"n":0,"purrs":1}}`, refused, `{"body":{"n":1}}`, refused)
}

func TestAnswers(t *testing.T) {
	s := open(t, "", operation("3.1.0", "/{what}", "post", ""))
	s.expect(t,
		`{"what":"json"}`, `{"id":9007199254740993,"a":"<b>"}`,
		`{"what":"latin"}`, "café",
		`{"what":"created"}`, "201 Created: /orders/7",
		`{"what":"large"}`, strings.Repeat("x", 1<<20)+"[redacted]",
		`{"what":"refused"}`, `tool_error: post_what was answered with 422 Unprocessable Entity: {"why":"[redacted] is spent"}`,
		`{"what":"away"}`, "denied: post_what may not reach localhost…",
	)
	trail := &guard.Trail{Context: t.Context()}
	if result, err := s.run(trail, `{"what":"image"}`); err != nil || len(result.Attachments) != 1 || string(result.Attachments[0].Data) != "\x89PNG" {
		t.Errorf("an image gave %v, %v", result, err)
	}
	if hosts := trail.End().Hosts; !slices.Equal(hosts, []string{s.host}) {
		t.Errorf("the audit log would have the hosts %v", hosts)
	}
	before := s.requests.Load()
	if _, err := s.run(t.Context(), `{"what":"broken"}`); err == nil || !strings.Contains(err.Error(), "may have had effects") || s.requests.Load() != before+1 {
		t.Errorf("a broken connection gave %v after %d requests", err, s.requests.Load()-before)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.run(ctx, `{"what":"never"}`); err == nil {
		t.Error("a cancelled call succeeded")
	}
}

func TestAReplaySendsNothing(t *testing.T) {
	s := open(t, "", operation("3.1.0", "/{what}", "post", "requestBody: {content: {multipart/form-data: {}}}"))
	ctx, recorder := replay.Record(t.Context())
	for _, input := range []string{`{"what":"echo","body":{"a":1}}`, `{"what":"large"}`, `{"what":"refused"}`} {
		_, _ = s.run(ctx, input)
	}
	recording, err := recorder.Recording()
	if stored, _ := json.Marshal(recording); err != nil || strings.Contains(string(stored), key) {
		t.Fatalf("the recording has the key, or %v", err)
	}
	statuses := func() (all []replay.Status) {
		for _, verdict := range replay.Run(t.Context(), recording, func(ctx context.Context, call *replay.Call) error {
			_, err := s.run(ctx, string(call.Input))
			return err
		}) {
			all = append(all, verdict.Status)
		}
		return all
	}
	if got := statuses(); !slices.Equal(got, []replay.Status{replay.Same, replay.Same, replay.Same}) {
		t.Errorf("the replay gave %v", got)
	}
	s.Operations[0].Path = "/v2/{what}"
	if got := statuses(); slices.Contains(got, replay.Same) || s.requests.Load() != 3 {
		t.Errorf("the replay of another path gave %v, with %d requests in all", got, s.requests.Load())
	}
}
