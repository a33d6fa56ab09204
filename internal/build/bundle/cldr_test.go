package bundle

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
)

func TestDataThatABuildPrepares(t *testing.T) {
	for _, test := range []struct{ own, inPackage, want string }{
		{inPackage: `n.toLocaleString(locale)`},
		{own: `n.toLocaleString() + d.toLocaleDateString("en-US") + a.localeCompare(b, "de")`},
		{own: `n.toLocaleString(undefined, { maximumFractionDigits: 2 })`},
		{own: `new Intl.NumberFormat("en-US"); new Intl.Collator("sv"); new Intl.Segmenter()`},
		{own: `d.toLocaleString('en-US', { timeZone })`, want: "bcp47"},
		{own: `Intl.DateTimeFormat().resolvedOptions().timeZone`, want: "bcp47"},
		{own: `n.toLocaleString("en-US", { style: "currency", currency })`, want: "core numbers-full"},
		{own: `n.toLocaleString("de", { style: "unit", unit })`, want: "core numbers-full units-full"},
		{own: `d.toLocaleDateString('sv-SE')`, want: "bcp47 core dates-full numbers-full"},
		{own: `x.toLocaleString(localeOf(user))`, want: "bcp47 core dates-full numbers-full"},
		{own: `new Intl.DateTimeFormat().formatRange(a, b)`, want: "bcp47 core dates-full numbers-full"},
		{own: `const { ListFormat } = Intl`, want: "core misc-full"},
		{inPackage: `new Intl.PluralRules(locale)`, want: "core"},
	} {
		t.Run(test.own+test.inPackage, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "tool.ts")
			if err := os.WriteFile(file, []byte(test.own), 0o600); err != nil {
				t.Fatal(err)
			}
			units := dataFor([]byte(test.inPackage+"\n"+test.own), Inputs{Sources: map[string]string{file: ""}})
			if got := strings.NewReplacer("cldr/", "", "/package", "").Replace(strings.Join(units, " ")); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestDataUnitStaysInItsPackage(t *testing.T) {
	for _, name := range []string{
		"cldr/core", "cldr/core/../../secret", "cldr/../zod/package", `cldr/core/..\secret`, "cldr/core//etc/passwd",
		"cldr/core/package.json", "cldr/core/package\n", "cldr/core/C:/secret", "cldr/core/" + strings.Repeat("a", 41),
	} {
		if _, err := new(Compiler).Unit(t.Context(), name, config.Embedded); err == nil || !strings.Contains(err.Error(), "has no unit") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
