package registry

import (
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/source/upload"
)

func TestNarrowed(t *testing.T) {
	const tree = `{"$ref":"#/$defs/n","$defs":{"n":{"properties":{"next":{"$ref":"#/$defs/n"},"v":{"type":"T"}}}}}`
	for _, test := range []struct{ before, after, want string }{
		{`{"properties":{"a":{}}}`, `{"properties":{"a":{"description":"A."},"b":{"type":"string"}}}`, ""},
		{`{"required":["a"]}`, `{"required":["a","b"]}`, "input.b is now required"},
		{`{"properties":{"a":{}}}`, `{"properties":{}}`, "input.a is removed"},
		{`{"type":"integer"}`, `{"type":["number","null"]}`, ""},
		{`{"items":{"type":"number"}}`, `{"items":{"type":"integer"}}`, "input[] changes from number to integer"},
		{`{"enum":["a","b"]}`, `{"enum":["a","c"]}`, `input can no longer be "b"`},
		{`{}`, `{"const":1}`, "input is limited to [1]"},
		{`{"minimum":1,"maxLength":5}`, `{"minimum":0,"maxLength":4}`, "input now has maxLength 4"},
		{`{"pattern":"a"}`, `{"pattern":"b"}`, `input now has pattern "b"`},
		{`{}`, `{"additionalProperties":false}`, "input.* is no longer allowed"},
		{`{"additionalProperties":false}`, `{"additionalProperties":false}`, ""},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"anyOf":[{"type":"string"}]}`, "input has a different anyOf"},
		{`{"type":"string"}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, ""},
		{strings.Replace(tree, "T", "string", 1), strings.Replace(tree, "T", "number", 1), "input.v changes from string to number"},
	} {
		if got := strings.Join(narrowed("input", []byte(test.before), []byte(test.after)), "; "); got != test.want {
			t.Errorf("from %s to %s: got %q, want %q", test.before, test.after, got, test.want)
		}
	}
}

func TestWhatMattersComesFirst(t *testing.T) {
	live := content{Version{Number: 1, Namespaces: []string{"north"}}, upload.Summary{
		Tools: []upload.ToolSummary{{Name: "gone"}, {Name: "pay", NeedsApproval: true, InputSchema: []byte(`{}`)}},
		Hosts: []string{"old.example.com"},
	}, upload.Files{"tools/pay.ts": []byte("a\n  needsApproval: true,\n")}}
	next := content{Version{Number: 2}, upload.Summary{
		Tools: []upload.ToolSummary{{Name: "added"}, {Name: "pay", InputSchema: []byte(`{"required":["iban"]}`)}},
		Hosts: []string{"new.example.com"}, Packages: []string{"zod@4.0.0"},
		Secrets: []string{"KEY"}, SecretUses: map[string]upload.SecretUse{"KEY": {Reveal: true}},
	}, upload.Files{"tools/pay.ts": []byte("a\n")}}
	changes, got := compare(live, next), ""
	for _, finding := range changes.Findings {
		got += map[bool]string{true: "! "}[finding.Attention] + finding.Message + "\n"
	}
	if got += changes.Diff; got != `! the tool gone is removed
! pay: input.iban is now required
! pay no longer needs approval
! tools/pay.ts may no longer ask for approval: it drops or changes "needsApproval: true,"
! new host new.example.com
! new secret KEY
! KEY is revealed to the toolset's code
! new package zod@4.0.0
! open to the whole tenant, in place of the namespaces north
new tool added
the host old.example.com is no longer granted
--- a/tools/pay.ts
+++ b/tools/pay.ts
@@ -1,2 +1 @@
 a
-  needsApproval: true,
` {
		t.Error(got)
	}
	if same := compare(next, next); len(same.Findings) > 0 || same.Diff != "" {
		t.Error(same)
	}
}
