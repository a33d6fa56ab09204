package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// A grantKind is a key of [allow].
type grantKind struct {
	name, example string
	// parse checks a grant and gives its one spelling, by which repeats are known.
	parse func(string) (string, error)
	in    func(*Allow) *[]string
}

var grantKinds = [...]grantKind{
	{"net", `["api.example.com"]`, parseHost, func(a *Allow) *[]string { return &a.Net }},
	{"read", `["data"]`, parsePath, func(a *Allow) *[]string { return &a.Read }},
	{"write", `["out"]`, parsePath, func(a *Allow) *[]string { return &a.Write }},
	{"run", `["git status"]`, parseCommand, func(a *Allow) *[]string { return &a.Run }},
	{"env", `["REGION"]`, parseVariable, func(a *Allow) *[]string { return &a.Env }},
	{"sql", `["orders"]`, parseDatabaseName, func(a *Allow) *[]string { return &a.SQL }},
	{"items", `["assets"]`, parseCollection, func(a *Allow) *[]string { return &a.Items }},
	{"native", `["sharp"]`, parsePackage, func(a *Allow) *[]string { return &a.Native }},
}

// GrantKinds lists the keys of [allow], which are the kinds that [AddGrant] takes.
func GrantKinds() []string {
	names := make([]string, len(grantKinds))
	for i, kind := range grantKinds {
		names[i] = kind.name
	}
	return names
}

func parseHost(text string) (string, error) {
	grant := strings.ToLower(text)
	if isHostGrant(grant) {
		return grant, nil
	}
	if address, err := netip.ParseAddr(grant); err == nil && address.Zone() == "" {
		return "", fmt.Errorf("an IPv6 address goes in brackets. Write %q", "["+grant+"]")
	}
	if _, err := netip.ParsePrefix(grant); err == nil {
		return "", fmt.Errorf("%q is a range of addresses. Name each address by itself", text)
	}
	if !strings.Contains(grant, "://") {
		grant = "//" + grant
	}
	// The URL itself is left out, as it may hold a password or a key.
	if parsed, err := url.Parse(grant); err == nil && isHostGrant(parsed.Host) {
		return "", fmt.Errorf("expected a host, but found a URL. Write %q", parsed.Host)
	}
	hint := `Write "api.example.com", "*.example.com", "*", "localhost:8080" or "[::1]:8080"`
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsLetter(r) }) {
		hint = "Write an international name in its ASCII form, with xn--"
	}
	return "", fmt.Errorf("%q is not a host. %s", text, hint)
}

func isHostGrant(host string) bool {
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		if port, err := strconv.ParseUint(host[colon+1:], 10, 16); err != nil || port == 0 {
			return false
		}
		host = host[:colon]
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		address, err := netip.ParseAddr(host[1 : len(host)-1])
		return err == nil && address.Is6() && address.Zone() == ""
	}
	if host == "*" {
		return true
	}
	labels := strings.Split(strings.TrimSuffix(strings.TrimPrefix(host, "*."), "."), ".")
	for _, label := range labels {
		if !isWord(label, "-_") {
			return false
		}
	}
	// A URL reads a name that ends in a number as an IPv4 address, so anything else of that shape could never match.
	if strings.Trim(labels[len(labels)-1], "0123456789") == "" {
		_, err := netip.ParseAddr(host)
		return err == nil
	}
	return true
}

// checkText refuses what is never meant in a path or a command. A control character is usually a
// Windows path, such as "data\new", whose backslash TOML took for an escape.
func checkText(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("an entry cannot be empty")
	case !utf8.ValidString(text):
		return fmt.Errorf("%q is not UTF-8 text", text)
	case strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%q holds a control character. Write paths with forward slashes", text)
	}
	return nil
}

func parsePath(text string) (string, error) {
	if star := strings.IndexByte(text, '*'); star >= 0 {
		return "", fmt.Errorf("%q is a pattern, but a grant names a file, or a folder with all that is in it. Write %q",
			text, path.Dir(filepath.ToSlash(text[:star])))
	}
	return filepath.ToSlash(filepath.Clean(text)), checkText(text)
}

func parseCommand(text string) (string, error) {
	return strings.TrimSpace(text), checkText(text)
}

func parseVariable(text string) (string, error) {
	if !isVariable(strings.TrimSuffix(text, "_*")) {
		// What follows an equals sign is a value, which is not to be shown.
		if name, _, ok := strings.Cut(text, "="); ok && isVariable(name) {
			return "", fmt.Errorf("a grant names a variable, and its value goes in .env. Write %q", name)
		}
		return "", fmt.Errorf(`%q is not a variable. Write a name such as "REGION", or a prefix such as "SHOP_*"`, text)
	}
	return text, nil
}

func parseCollection(text string) (string, error) {
	if !isWord(text, "_.-") || len(text) > 64 {
		return "", fmt.Errorf("%q is not a collection. Write its name, which is up to 64 letters, digits, _, . and -", text)
	}
	return text, nil
}

func parsePackage(text string) (string, error) {
	scope, name, scoped := strings.Cut(text, "/")
	if isWord(text, "_.-") || scoped && strings.HasPrefix(scope, "@") && isWord(scope[1:], "_.-") && isWord(name, "_.-") {
		return text, nil
	}
	return "", fmt.Errorf(`%q is not a package. Write its name with no version, such as "sharp" or "@napi-rs/canvas"`, text)
}

func coversVariable(grant, name string) bool {
	prefix, isPattern := strings.CutSuffix(grant, "*")
	return grant == name || isPattern && strings.HasPrefix(name, prefix)
}

func isVariable(name string) bool {
	return isWord(name, "_.-")
}

func parseGlob(text string) (string, error) {
	if err := checkText(text); err != nil {
		return "", err
	}
	pattern := path.Clean(text)
	withoutEscapes := strings.NewReplacer(`\[`, "", `\]`, "", `\{`, "", `\}`, "").Replace(pattern)
	switch {
	case strings.Contains(withoutEscapes, `\`):
		return "", fmt.Errorf("a pattern has forward slashes on every system. Write %q", strings.ReplaceAll(text, `\`, "/"))
	case path.IsAbs(pattern) || filepath.IsAbs(pattern) || strings.HasPrefix(pattern+"/", "../"):
		return "", fmt.Errorf(`%q is not inside the project. Write a pattern relative to its folder, such as "tools/**"`, text)
	case strings.HasPrefix(pattern, "!"):
		return "", fmt.Errorf("%q: a pattern cannot leave files out. Start their names with _, or write a narrower pattern", text)
	case !doublestar.ValidatePattern(pattern):
		return "", fmt.Errorf("%q is not a valid pattern. Close each [ and {", text)
	}
	return pattern, nil
}

// ParseGrant checks a grant of one of [GrantKinds], and gives its one spelling.
func ParseGrant(kind, text string) (string, error) {
	for _, known := range grantKinds {
		if known.name == kind {
			return known.parse(text)
		}
	}
	return "", fmt.Errorf("there is no grant of the kind %q", kind)
}
