package jslib_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack"
	"github.com/toolrack/toolrack/internal/testenv"
)

// openExpression opens a project whose one tool returns an expression, and gives what calls it.
func openExpression(t *testing.T, expression string) func() string {
	t.Helper()
	source := "import { defineTool } from 'toolrack';\nexport default defineTool({ execute: () => " + expression + " });\n"
	rack, err := toolrack.Open(t.Context(), toolrack.Options{Dir: testenv.Project(t, map[string]string{"tools/show.ts": source})})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { rack.Close() })
	return func() string {
		result, err := rack.Call(t.Context(), "show", []byte("{}"))
		if err != nil {
			return err.Error()
		}
		return result.Text()
	}
}

func cutOffRegistry(t *testing.T) {
	t.Helper()
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "cldr") {
			t.Errorf("the registry was asked for %s", r.URL)
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(registry.Close)
	t.Setenv("npm_config_registry", registry.URL)
}

func TestIntlWhereNodeDiffers(t *testing.T) {
	testenv.Embedded(t)
	for _, test := range []struct{ zone, expression, want string }{
		{"UTC", `(1).toLocaleString('tlh')`, "RangeError: The locale tlh is not supported"},
		{"UTC", `new Date().toLocaleString('qq-QQ')`, "RangeError: The locale qq-QQ is not supported"},
		{"UTC", `'a'.localeCompare('b', 'qq')`, "RangeError: The locale qq is not supported"},
		{"UTC", `new Date().toLocaleString('th')`, "RangeError: The buddhist calendar of th is not supported"},
		{"Asia/Tokyo", `Intl.DateTimeFormat().resolvedOptions().timeZone + new Date(0).toLocaleTimeString()`, "Asia/Tokyo9:00:00 AM"},
	} {
		t.Run(test.expression, func(t *testing.T) {
			t.Setenv("TZ", test.zone)
			if got := openExpression(t, test.expression)(); !strings.Contains(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestPlainEnglishNeedsNoRegistry(t *testing.T) {
	testenv.Embedded(t)
	t.Setenv("TOOLRACK_CACHE", t.TempDir())
	t.Setenv("TZ", "UTC")
	cutOffRegistry(t)
	got := openExpression(t, `[(1234.5).toLocaleString(), new Date(0).toLocaleString('en-US'), 'ä'.localeCompare('z', 'sv')].join(' ')`)()
	if want := "1,234.5 1/1/1970, 12:00:00 AM 1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIntlNeedsNoRegistryAfterTheBuild(t *testing.T) {
	testenv.Embedded(t)
	t.Setenv("TOOLRACK_CACHE", t.TempDir())
	call := openExpression(t, `new Intl.ListFormat('de').format(['a', 'b'])`)
	cutOffRegistry(t)
	if got, want := call(), "a und b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
