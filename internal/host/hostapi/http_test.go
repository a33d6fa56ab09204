package hostapi

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/andybalholm/brotli"
)

func TestSend(t *testing.T) {
	up, other, ungranted, gone := newServer(t), newServer(t), newServer(t), newServer(t)
	up.HandleFunc("/loop", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/loop", http.StatusFound) })
	up.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "short")
	})
	secure := httptest.NewUnstartedServer(nil)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	gone.Close()
	session := newSession(t, granting(up.host, other.host, gone.host, secure.Listener.Addr().String()))
	credentials := []string{"Authorization", "Bearer x", "Cookie", "a=1", "X-Trace", "7"}

	for name, c := range map[string]struct {
		args sendArgs
		body string
		want []string
	}{
		"as fetch":         {sendArgs{URL: up.URL + "/a/../é |?q=a b#top"}, "", []string{"GET /%C3%A9%20|?q=a%20b\n", "User-Agent: node", "Accept: */*"}},
		"raw":              {sendArgs{URL: up.URL, Raw: true, Headers: []string{"X-A", "1", "x-a", "2", "Host", "site.test"}}, "", []string{"X-A: 1\r\nX-A: 2", "Host: site.test", "!User-Agent", "!Accept"}},
		"joined headers":   {sendArgs{URL: up.URL, Headers: []string{"X-A", " 1 ", "x-a", "é", "Host", "site.test"}}, "", []string{"X-A: 1, \xe9\r\n", "Host: " + up.host}},
		"implied type":     {sendArgs{URL: up.URL, Method: "PUT", Type: "a/b"}, "hello", []string{"Content-Type: a/b", "Content-Length: 5", "hello"}},
		"own framing":      {sendArgs{URL: up.URL, Method: "PUT", Headers: []string{"transfer-encoding", "chunked"}}, "hello", []string{"Content-Length: 5", "hello"}},
		"wrong length":     {sendArgs{URL: up.URL, Method: "PUT", Headers: []string{"content-length", "2"}}, "hello", []string{"LENGTH_MISMATCH"}},
		"line in a header": {sendArgs{URL: up.URL, Headers: []string{"X-A", "1\r\nX-B: 2"}}, "", []string{"ERR_INVALID_CHAR"}},
		"bad method":       {sendArgs{URL: up.URL, Method: "GET /x"}, "", []string{"ERR_INVALID_HTTP_TOKEN"}},
		"bad URL":          {sendArgs{URL: "/relative"}, "", []string{"Failed to parse URL from /relative"}},
		"other scheme":     {sendArgs{URL: "ftp://" + up.host}, "", []string{"HTTP(S)"}},
		"data":             {sendArgs{URL: "data:text/plain;base64,aGVs%62G8="}, "", []string{"hello"}},
		"refused":          {sendArgs{URL: gone.URL}, "", []string{"ECONNREFUSED: connect ECONNREFUSED " + gone.host}},
		"cut short":        {sendArgs{URL: up.URL + "/cut"}, "", []string{"UND_ERR_SOCKET"}},
		"self-signed":      {sendArgs{URL: secure.URL}, "", []string{"DEPTH_ZERO_SELF_SIGNED_CERT"}},
		"not granted":      {sendArgs{URL: ungranted.URL}, "", []string{"ERR_ACCESS_DENIED: probe may not reach", "toolrack allow net " + ungranted.host}},
		"led astray":       {sendArgs{URL: up.URL + "/redirect?to=" + ungranted.URL}, "", []string{"toolrack allow net " + ungranted.host}},
		"same origin":      {sendArgs{URL: up.URL + "/redirect?to=/b", Headers: credentials}, "", []string{"GET /b", "Bearer x", "a=1"}},
		"other origin":     {sendArgs{URL: up.URL + "/redirect?to=" + other.URL, Headers: credentials}, "", []string{"X-Trace: 7", "!Bearer", "!a=1"}},
		"302 drops a body": {sendArgs{URL: up.URL + "/redirect?to=/b", Method: "POST", Type: "a/b"}, "hello", []string{"GET /b", "!hello", "!a/b"}},
		"307 keeps it":     {sendArgs{URL: up.URL + "/redirect?to=/b&status=307", Method: "POST"}, "hello", []string{"POST /b", "hello"}},
		"redirect refused": {sendArgs{URL: up.URL + "/redirect?to=/b", Redirect: "error"}, "", []string{"unexpected redirect"}},
		"endless redirect": {sendArgs{URL: up.URL + "/loop"}, "", []string{"redirect count exceeded"}},
		"redirect to data": {sendArgs{URL: up.URL + "/redirect?to=data:,x"}, "", []string{"HTTP(S)"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, text, failure := fetchAll(session.NewScope("probe"), c.args, c.body)
			expect(t, outcome(text, failure), c.want...)
		})
	}
	expect(t, ungranted.saw(), "!GET")
	if len(session.handles) > 0 {
		t.Errorf("%d handles are left", len(session.handles))
	}
}

func TestNameIsCheckedAfterLookup(t *testing.T) {
	up := newServer(t)
	args := sendArgs{URL: strings.Replace(up.URL, "127.0.0.1", "localhost", 1)}
	for grant, want := range map[string]string{"*": "toolrack allow net localhost:", "localhost": "GET /"} {
		_, text, failure := fetchAll(newSession(t, granting(grant)).NewScope("probe"), args, "")
		expect(t, outcome(text, failure), want)
	}
}

func TestProxy(t *testing.T) {
	proxy := newServer(t)
	t.Setenv("HTTP_PROXY", proxy.URL)
	t.Setenv("NO_PROXY", "unused.test")
	scope := newSession(t, granting("service.test", "*.internal")).NewScope("probe")
	for _, c := range []struct {
		args sendArgs
		want string
	}{
		{sendArgs{URL: "http://service.test/a?b"}, "GET http://service.test/a?b\n"},
		{sendArgs{URL: "http://service.test/", Raw: true, Headers: []string{"Host", "elsewhere.test"}}, "GET http://service.test/\n"},
		{sendArgs{URL: "http://elsewhere.test/"}, "toolrack allow net elsewhere.test"},
		{sendArgs{URL: "http://db.internal/"}, "toolrack allow net db.internal"},
	} {
		_, text, failure := fetchAll(scope, c.args, "")
		expect(t, outcome(text, failure), c.want)
	}
}

func TestDecompression(t *testing.T) {
	up := newServer(t)
	scope := newSession(t, granting(up.host)).NewScope("probe")
	want := strings.Repeat("compressible ", 100_000)
	for name, compress := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":         func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"br":           func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
		"deflate":      func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"deflate-bare": func(w io.Writer) io.WriteCloser { bare, _ := flate.NewWriter(w, 1); return bare },
	} {
		up.HandleFunc("/"+name, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", strings.TrimSuffix(name, "-bare"))
			writer := compress(w)
			_, _ = io.WriteString(writer, want)
			_ = writer.Close()
		})
		if _, got, failure := fetchAll(scope, sendArgs{URL: up.URL + "/" + name}, ""); failure != nil || got != want {
			t.Errorf("%s: %d bytes, %v", name, len(got), failure)
		}
		if _, got, failure := fetchAll(scope, sendArgs{URL: up.URL + "/" + name, Raw: true}, ""); failure != nil || len(got) > len(want)/10 {
			t.Errorf("%s, raw: %d bytes, %v", name, len(got), failure)
		}
	}
}

func TestStreamedUpload(t *testing.T) {
	up := newServer(t)
	scope := newSession(t, granting(up.host)).NewScope("probe")
	expect(t, outcome(upload(scope, sendArgs{URL: up.URL, Method: "POST"}, "one ", "", "two")), "one two", "!Content-Length")
	expect(t, outcome(upload(scope, sendArgs{URL: up.URL, Method: "POST", Length: 7}, "one ", "two")), "one two", "Content-Length: 7")
}

func TestConnectionOutlivesCalls(t *testing.T) {
	up := newServer(t)
	up.HandleFunc("/peer", func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RemoteAddr) })
	session, peers := newSession(t, granting(up.host)), map[string]bool{}
	for range 5 {
		scope := session.NewScope("probe")
		_, peer, failure := fetchAll(scope, sendArgs{URL: up.URL + "/peer"}, "")
		peers[outcome(peer, failure)] = true
		scope.End(false)
	}
	if len(peers) != 1 {
		t.Errorf("connections: %v", peers)
	}
}

func TestManyRequestsTakeTurns(t *testing.T) {
	up := newServer(t)
	scope := newSession(t, granting(up.host)).NewScope("probe")
	var group sync.WaitGroup
	for range 3 * maxWaiting {
		group.Go(func() {
			_, text, failure := fetchAll(scope, sendArgs{URL: up.URL}, "")
			expect(t, outcome(text, failure), "GET /")
		})
	}
	group.Wait()
}

func TestEndlessResponse(t *testing.T) {
	up := newServer(t)
	up.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, pieceSize))
		}
	})
	toolset := granting(up.host)
	toolset.Limits.Memory = 8 << 20
	_, _, failure := fetchAll(newSession(t, toolset).NewScope("probe"), sendArgs{URL: up.URL + "/endless"}, "")
	expect(t, outcome("", failure), "larger than 4MB")
}

func BenchmarkSend(b *testing.B) {
	up := newServer(b)
	answer := []byte(strings.Repeat("x", 2000))
	up.HandleFunc("/api", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(answer) })
	session, args := newSession(b, granting(up.host)), []byte(`{"url":"`+up.URL+`/api?id=1"}`)
	for b.Loop() {
		scope := session.NewScope("probe")
		if _, _, failure := scope.Serve("http.send", args, nil); failure != nil {
			b.Fatal(failure)
		}
		scope.End(false)
	}
}
