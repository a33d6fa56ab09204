package rest_test

import (
	"archive/zip"
	"bytes"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/testenv"
)

func TestFormsOfUpload(t *testing.T) {
	testenv.Long(t)
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: t.TempDir(), NeedDB: true})
	storetest.Must(t, err)
	defer rack.Close()
	handler := rack.TrustedHandler()

	const code, boundary = "function execute() { return 1; }", "between-parts"
	zipped := func(name string) string {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		file, err := writer.Create(name)
		storetest.Must(t, err)
		_, err = file.Write([]byte(code))
		storetest.Must(t, err)
		storetest.Must(t, writer.Close())
		return archive.String()
	}
	// form takes names and values in turn. A name with a dot in it is a file's.
	form := func(pairs ...string) string {
		var body bytes.Buffer
		writer := multipart.NewWriter(&body)
		storetest.Must(t, writer.SetBoundary(boundary))
		for i := 0; i < len(pairs); i += 2 {
			if !strings.Contains(pairs[i], ".") {
				storetest.Must(t, writer.WriteField(pairs[i], pairs[i+1]))
				continue
			}
			part, err := writer.CreateFormFile("file", pairs[i])
			storetest.Must(t, err)
			_, err = part.Write([]byte(pairs[i+1]))
			storetest.Must(t, err)
		}
		storetest.Must(t, writer.Close())
		return body.String()
	}
	for _, test := range []struct {
		body   string
		status int
		want   string
	}{
		{"\uFEFF" + `{"files": {"tools/a.js": "` + code + `\r\n", "tools/empty.txt": ""}}`, 201, `"tools":["a"]`},
		{form("a.js", code, "b.js", code, "namespaces", "south, north"), 201, `"tools":["a","b"],"namespaces":["north","south"]`},
		{form("set.zip", zipped("tools/c.js")), 201, `"tools":["c"],"namespaces":["north","south"]`},
		{form("a.js", code, "a.json", `{"description": "Described."}`, "toolrack.toml", "[allow]\nnet = ['example.com']"), 201, "new host example.com"},
		{form("a.js", code, "namespaces", "[]"), 201, `"namespaces":[]`},
		{form("set.zip", zipped("d.js")), 201, `"tools":["d"]`},
		{form("tools/a.js", code, "lib/b.js", code), 201, "+++ b/lib/b.js"},
		{form("/home/me/a.js", code, "words.txt", "hello"), 201, "+++ b/tools/words.txt"},
		{form("set.zip", zipped("../c.js")), 422, "inside the upload"},
		{form("a.js", code, "a.js", code), 422, "twice"},
		{form("a.py", "pass"), 422, "TypeScript"},
		{form("a.js", code, "namespace", "north"), 422, "namespaces"},
		{strings.TrimSuffix(form("a.js", code), "--"+boundary+"--\r\n"), 422, "multipart"},
		{`{"files": {"tools/a.js": "` + code + `"}, "namespace": ["north"]}`, 422, "namespace"},
		{`{"files": {"tools/a.js": 1}}`, 422, "files"},
		{`{"files": {}}`, 422, "tool"},
		{``, 422, "files"},
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/toolsets/set/versions", strings.NewReader(test.body))
		if strings.HasPrefix(test.body, "--") {
			request.Header.Set("Content-Type", "multipart/form-data; boundary="+boundary)
		}
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, request)
		if answer.Code != test.status || !strings.Contains(answer.Body.String(), test.want) {
			t.Errorf("%.300q\ngot %d %s\nwant %d with %s", test.body, answer.Code, answer.Body, test.status, test.want)
		}
	}
}
