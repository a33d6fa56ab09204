package native

import (
	"regexp"
	"strings"
	"sync"

	neturl "net/url"

	"github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/encoding/unicode"
)

func urlParts(u *url.Url) []any {
	return []any{
		u.Href(false), u.Protocol(), u.Username(), u.Password(), u.Host(), u.Hostname(), u.Port(),
		u.Pathname(), u.Search(), u.Hash(),
	}
}

// parseURL takes a URL and perhaps a base. It returns the parts, or nil if either is invalid.
func parseURL(_ *State, args Args) (any, error) {
	parse := url.Parse
	if len(args) > 1 && args[1] != nil {
		base, err := url.Parse(args.String(1))
		if err != nil {
			return nil, nil //nolint:nilerr // URL.canParse asks, and an exception would be slow.
		}
		parse = base.Parse
	}
	if u, err := parse(args.String(0)); err == nil {
		return urlParts(u), nil
	}
	return nil, nil
}

// setURLPart takes a valid URL, the name of a part and its new value.
func setURLPart(_ *State, args Args) (any, error) {
	u, err := url.Parse(args.String(0))
	if err != nil {
		return nil, &Error{Name: "TypeError", Code: "ERR_INVALID_URL", Message: "Invalid URL"}
	}
	setters := map[string]func(string){
		"protocol": u.SetProtocol, "username": u.SetUsername, "password": u.SetPassword,
		"host": u.SetHost, "hostname": u.SetHostname, "port": u.SetPort,
		"pathname": u.SetPathname, "search": u.SetSearch, "hash": u.SetHash,
	}
	if set := setters[args.String(1)]; set != nil {
		set(args.String(2))
	}
	return urlParts(u), nil
}

var formEscapes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\+|(%[0-9a-fA-F]{2})+`) })

// unescapeForm leaves a stray percent sign as it is, where net/url would refuse the whole text.
func unescapeForm(text string) string {
	if !strings.ContainsAny(text, "%+") {
		return text
	}
	return formEscapes().ReplaceAllStringFunc(text, func(escapes string) string {
		raw, _ := neturl.QueryUnescape(escapes)
		valid, _ := unicode.UTF8.NewDecoder().String(raw)
		return valid
	})
}

func parseForm(_ *State, args Args) (any, error) {
	pairs := []any{}
	for field := range strings.SplitSeq(args.String(0), "&") {
		if field != "" {
			name, value, _ := strings.Cut(field, "=")
			pairs = append(pairs, []any{unescapeForm(name), unescapeForm(value)})
		}
	}
	return pairs, nil
}

// escapeForm follows the URL standard, which differs from net/url in two characters.
func escapeForm(_ *State, args Args) (any, error) {
	escaped := neturl.QueryEscape(args.String(0))
	return strings.ReplaceAll(strings.ReplaceAll(escaped, "%2A", "*"), "~", "%7E"), nil
}
