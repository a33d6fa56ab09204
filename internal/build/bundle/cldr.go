package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/sandbox/jslib"
)

// dataUnit matches the name of a unit that is one JSON file of a pinned CLDR package: cldr/core/supplemental/plurals
// is supplemental/plurals.json in cldr-core. A worker chooses the name, so it can hold no dot and no other separator.
var dataUnit = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^cldr/([a-z0-9-]{1,40})((?:/[A-Za-z0-9-]{1,40}){1,3})$`)
})

func (c *Compiler) dataCode(ctx context.Context, name string) ([]byte, error) {
	match := dataUnit().FindStringSubmatch(name)
	packages, err := npm.OpenPinned(c.packageOptions(), jslib.PackageLock)
	if err != nil {
		return nil, err
	}
	data, err := packages.ReadFile(ctx, "cldr-"+match[1], match[2][1:]+".json")
	if err := errors.Join(err, packages.Close()); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return nil, err
	}
	// Such a file wraps its content in the names of its folders.
	var inner strings.Builder
	if folders := strings.Split(match[2], "/"); folders[1] == "main" || folders[1] == "supplemental" {
		for _, folder := range folders[1 : len(folders)-1] {
			fmt.Fprintf(&inner, "[%s]", quote(folder))
		}
	}
	return fmt.Appendf(nil, "%smodule.exports = JSON.parse(%s)%s;%s", strictOpening, quote(compact.String()), inner.String(), closing), nil
}

// dataPackages are the CLDR packages that each way into Intl may need.
func dataPackages(name string) string {
	switch name {
	case "NumberFormat":
		return "core numbers-full"
	case "DateTimeFormat", "RelativeTimeFormat", "toLocaleString", "toLocaleDateString", "toLocaleTimeString":
		return "core numbers-full dates-full bcp47"
	case "PluralRules", "Locale":
		return "core"
	case "timeZone":
		return "bcp47"
	case "ListFormat":
		return "core misc-full"
	case "DisplayNames":
		return "core localenames-full numbers-full dates-full"
	case "supportedValuesOf":
		return "core numbers-full bcp47"
	}
	return ""
}

type intlPatterns struct{ service, method, plain, numeric, unit, genericZone *regexp.Regexp }

var intlUse = sync.OnceValue(func() intlPatterns {
	const arguments = `(\([^()]*\))?`
	const plainOption = `((m..imum\w+Digits|useGrouping|timeZone|hour12)\s*(:[^,{}]+)?,?\s*)`
	return intlPatterns{
		service:     regexp.MustCompile(`Intl\??\.(\w+)` + arguments),
		method:      regexp.MustCompile(`\b(toLocale(?:Date|Time)?String|(?:Number|DateTime|RelativeTime|List)Format|PluralRules|DisplayNames)\b` + arguments),
		plain:       regexp.MustCompile(`^\(\s*((undefined|void 0|['"]en(-US)?['"])\s*(,\s*\{\s*` + plainOption + `*\})?)?\s*\)$`),
		numeric:     regexp.MustCompile(`\b(style|currency|notation|m..imum\w+Digits)\b`),
		genericZone: regexp.MustCompile(`(short|long)Generic`),
		unit:        regexp.MustCompile(`style:\s*['"]unit['"]|unitDisplay:\s*['"]`),
	}
})

func mentionsIntl(code []byte) bool {
	return bytes.Contains(code, []byte("Intl")) || bytes.Contains(code, []byte("toLocale"))
}

// dataFor returns a unit of each CLDR package that a bundle appears to need. The toLocale methods count only in the
// project's own files, since packages often mention them and seldom reach them.
func dataFor(code []byte, inputs Inputs) []string {
	if !mentionsIntl(code) {
		return nil
	}
	patterns := intlUse()
	uses := patterns.service.FindAllSubmatch(code, -1)
	for file := range inputs.Sources {
		source, _ := os.ReadFile(file) // a settings file is an input even if it does not exist
		if mentionsIntl(source) {
			uses = append(uses, patterns.method.FindAllSubmatch(source, -1)...)
		}
	}
	var packages []string
	for _, use := range uses {
		name, arguments := string(use[1]), use[2]
		plain := patterns.plain.Match(arguments) && !bytes.Contains(code, []byte("formatRange"))
		switch {
		case plain && (name == "DateTimeFormat" || bytes.Contains(arguments, []byte("timeZone"))):
			name = "timeZone"
		case plain && (name == "NumberFormat" || strings.HasPrefix(name, "toLocale")):
			continue
		case name == "toLocaleString" && patterns.numeric.Match(arguments):
			name = "NumberFormat"
		}
		packages = append(packages, strings.Fields(dataPackages(name))...)
	}
	if slices.Contains(packages, "dates-full") && patterns.genericZone.Match(code) {
		packages = append(packages, "localenames-full")
	}
	if slices.Contains(packages, "numbers-full") && patterns.unit.Match(code) {
		packages = append(packages, "units-full")
	}
	slices.Sort(packages)
	var units []string
	for _, name := range slices.Compact(packages) {
		units = append(units, "cldr/"+name+"/package")
	}
	return units
}
