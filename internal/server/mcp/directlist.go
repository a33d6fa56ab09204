package mcp

import (
	"net/http"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// listDirectly answers a plain tools/list, whose every byte the SDK would scan twice more. It reports whether it has.
func (s *Server) listDirectly(w http.ResponseWriter, r *http.Request, message *envelope) bool {
	if message.method != "tools/list" || message.cursor != nil || !message.isPlainPost(r.Header) {
		return false
	}
	tools, err := jsonv2.Marshal(s.list(r.Context()).Tools, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return false
	}
	opening := slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), message.id, []byte(`,"result":{"ttlMs":0,"cacheScope":"private",`))
	if message.revision != "" {
		opening = slices.Concat(opening, []byte(`"resultType":"complete","_meta":{`), s.info, []byte("},"))
	}
	writeJSON(w, slices.Concat(opening, []byte(`"tools":`), tools, []byte("}}")))
	return true
}
