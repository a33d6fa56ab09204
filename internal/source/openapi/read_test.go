package openapi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/source/openapi"
)

// read gives the schemas of api/main.yaml and what went wrong with it, as text.
func read(t *testing.T, dir string, c *cache.Cache) string {
	api, err := openapi.Read(t.Context(), openapi.Options{Dir: dir, Server: config.Server{OpenAPI: "api/main.yaml"}, Cache: c})
	text := fmt.Sprint(err, api.LeftOut)
	for _, op := range api.Operations {
		text += fmt.Sprintf(" %s %s", op.Name, op.InputSchema)
	}
	return text
}

func referringTo(reference string) string {
	return operation("3.1.0", "/a", "get", fmt.Sprintf(`parameters: [{name: q, in: query, schema: {$ref: %q}}]`, reference)) +
		"  /other:\n    get: {responses: {200: {$ref: missing.yaml}}}\n"
}

func TestReferencesStayInTheProject(t *testing.T) {
	const private = "{description: private-text}"
	outer := writeFiles(t, t.TempDir(), map[string]string{
		"outside.yaml": private, "project/.env": private, "project/.git/config": private,
		"project/shared/my types.json": `{"a/b": [{"$ref": "leaf.yaml"}]}`, "project/shared/leaf.yaml": "description: the-leaf",
		"project/node_modules/api/types.yaml": "description: installed",
	})
	dir := filepath.Join(outer, "project")
	cases := map[string]string{
		"../shared/my%20types.json#/a~1b/0":          "the-leaf",
		"../node_modules/api/types.yaml":             "installed",
		"../../outside.yaml":                         "outside the project",
		"..%2F..%2Foutside.yaml":                     "outside the project",
		filepath.Join(outer, "outside.yaml"):         "never read",
		"file://" + filepath.Join(outer, "any.yaml"): "never read",
		"https://api.example.invalid/a.yaml":         "never read",
		"../.env":                                    "is protected",
		"../.git/config":                             "is protected",
		"../shared":                                  "is not a file",
		"gone.yaml":                                  "api/gone.yaml cannot be read",
		"#/components/gone":                          "api/main.yaml:4 cannot be followed: nothing is there",
	}
	for name, target := range map[string]string{"out.yaml": "../outside.yaml", "keys.yaml": ".env"} {
		if os.Symlink(target, filepath.Join(dir, name)) == nil {
			cases["../"+name] = "is protected"
		}
	}
	for reference, want := range cases {
		got := read(t, writeFiles(t, dir, map[string]string{"api/main.yaml": referringTo(reference)}), nil)
		if !strings.Contains(got, want) || !strings.Contains(got, "get_other {") || strings.Contains(got, "private-text") {
			t.Errorf("%s gave %s, want %q", reference, got, want)
		}
	}
}

func TestBadDescriptions(t *testing.T) {
	doubling := "openapi: 3.1.0\na0: &a0 [x]\n"
	for i := range 40 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	repeating := []byte("openapi: 3.1.0\nx-item: {get: {}, put: {}, post: {}, head: {}}\npaths:\n")
	for i := range 5001 {
		repeating = fmt.Appendf(repeating, "  /%d: {$ref: '#/x-item'}\n", i)
	}
	for description, want := range map[string]string{
		string(repeating):                          "more than 20000 operations",
		operation("3.1.0", "'@host/a'", "get", ""): "must start with a slash",
		"":                             "empty",
		"openapi: [":                   "unable to parse",
		"name: a package":              "is not an OpenAPI description",
		`{"swagger": "2.0"}`:           "is Swagger 2.0",
		doubling:                       "stands for more than",
		"openapi: 3.1.0\na: &a [1,*a]": "alias inside its own anchor",
		"openapi: 3.1.0\npaths: {/a: {$ref: '#/paths/~1b'}, /b: {$ref: '#/paths/~1a'}}": "leads in a circle",
		operation("3.1.0", "/", "get", "parameters: [{name: a, in: body}]"):             "needs a valid name",
	} {
		if got := read(t, writeFiles(t, t.TempDir(), map[string]string{"api/main.yaml": description}), nil); !strings.Contains(got, want) {
			t.Errorf("%.60q gave %s, want %q", description, got, want)
		}
	}
}

func TestAnUploadsValuesAreBounded(t *testing.T) {
	const start = "openapi: 3.1.0\nx-data: "
	list := func(item string, count int) string { return "[" + strings.Repeat(item+",", count) + "]" }
	for name, files := range map[string]map[string]string{
		// These three are not valid, so only a refusal before parsing names their size.
		"flow":    {"main.yaml": start + list("1", 1_100_000) + "]"},
		"block":   {"main.yaml": start + strings.Repeat("\n-", 1_100_000) + "\n]"},
		"tokens":  {"main.yaml": start + "[[" + strings.Repeat(`""`, 600_000)},
		"aliases": {"main.yaml": start + "&a " + list("1", 1100) + "\nx-more: " + list("*a", 1000)},
		"files": {
			"main.yaml": referringTo("q.yaml") + "x-a: &a " + list("1", 600) + "\nx-more: " + list("*a", 1000),
			"q.yaml":    "enum: " + list("1", 200_000),
		},
	} {
		api, err := openapi.Read(t.Context(), openapi.Options{Dir: writeFiles(t, t.TempDir(), files), Server: config.Server{OpenAPI: "main.yaml"}, IsUpload: true})
		if got := fmt.Sprint(err, api.LeftOut); !strings.Contains(got, "about 1000000 keys and values") {
			t.Errorf("%s gave %.200s", name, got)
		}
	}
}

func TestTheCacheFollowsEveryFile(t *testing.T) {
	t.Setenv("TOOLRACK_CACHE", t.TempDir())
	c, err := cache.Open()
	if err != nil {
		t.Fatal(err)
	}
	dir := writeFiles(t, t.TempDir(), map[string]string{"api/main.yaml": referringTo("q.yaml")})
	for _, want := range []string{"cannot be read", "first", "second"} {
		if want != "cannot be read" {
			writeFiles(t, dir, map[string]string{"api/q.yaml": "description: " + want})
		}
		if fresh, cached := read(t, dir, c), read(t, dir, c); !strings.Contains(fresh, want) || cached != fresh {
			t.Errorf("want %q, got %s and then %s", want, fresh, cached)
		}
	}
}

func TestNamesAndHints(t *testing.T) {
	var got []string
	for _, listed := range open(t, "", `{"openapi": "3.0.0", "paths": {
		"/a": {"get": {"operationId": "find", "summary": "Find"}, "put": {"operationId": "find"}, "post": {"operationId": "find"}},
		"/a/{id}": {"delete": {"deprecated": true}}}}`).tools {
		got = append(got, fmt.Sprint(listed.Name, ": ", listed.Description, " ", listed.Annotations.ReadOnly))
	}
	want := []string{"find: Find true", "find_2: PUT /a false", "find_3: POST /a false", "delete_a_id: Deprecated. DELETE /a/{id} false"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
