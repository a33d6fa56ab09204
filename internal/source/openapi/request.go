package openapi

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/config"
)

var pathParameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{([^{}/]+)\}`) })

// A request has the arguments of the host's operation http.send.
type request struct {
	URL    string `json:"url"`
	Method string `json:"method"`
	// Headers alternates names and values.
	Headers []string `json:"headers"`
	Type    string   `json:"type,omitempty"`
	body    []byte
}

// A pair is a name and a value in a query or a form. Both are escaped.
type pair struct{ name, value string }

func joinPairs(pairs []pair, separator string) string {
	return joinWith(pairs, separator, func(p pair) string { return p.name + "=" + p.value })
}

// request writes a call's input as a request to base. Its errors are about the input.
func (op *Operation) request(base string, server config.Server, fixed map[string]bool, input []byte) (*request, error) {
	arguments := gjson.ParseBytes(input).Map()
	r := &request{Method: op.Method}
	inPath, headers := map[string]string{}, map[string]string{"accept": "application/json, */*;q=0.5", "user-agent": "toolrack"}
	for name, text := range server.Headers {
		headers[strings.ToLower(name)] = text
	}
	var query, cookies []pair
	for _, p := range op.Parameters {
		argument := arguments[p.Key]
		if argument.Type == gjson.Null && p.In != "path" {
			continue
		}
		if err := checkNames(argument, 0); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Key, err)
		}
		switch p.In {
		case "path":
			if inPath[p.Name] = p.segment(argument, escape); inPath[p.Name] == "" || argument.Type == gjson.Null {
				return nil, fmt.Errorf("%s: must not be empty, since it is part of the path", p.Key)
			}
		case "header":
			text := p.segment(argument, asItIs)
			if strings.ContainsFunc(text, func(c rune) bool { return unicode.IsControl(c) || c > unicode.MaxLatin1 }) {
				return nil, fmt.Errorf("%s: is sent as a header, which cannot hold a line break, a control character or a letter outside Latin-1", p.Key)
			}
			headers[strings.ToLower(p.Name)] = text
		case "cookie":
			cookies = append(cookies, p.pairs(argument, escape)...)
		default:
			for _, written := range p.pairs(argument, p.escaper()) {
				// The fields of an object become parameters, under names that the caller chooses.
				if name := unescape(written.name); fixed[parameter{In: p.In, Name: name}.id()] {
					return nil, fmt.Errorf("%s: cannot have the field %s, which the server's url sets", p.Key, name)
				}
				query = append(query, written)
			}
		}
	}
	if cookies != nil {
		headers["cookie"] = joinFilled("; ", headers["cookie"], joinPairs(cookies, "; "))
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		r.Headers = append(r.Headers, name, headers[name])
	}

	path, err := fillPath(op.Path, inPath)
	if err != nil {
		return nil, err
	}
	base, _, _ = strings.Cut(base, "#")
	base, baseQuery, _ := strings.Cut(base, "?")
	path, pathQuery, _ := strings.Cut(path, "?")
	r.URL = joinFilled("?", strings.TrimSuffix(base, "/")+path, joinFilled("&", baseQuery, pathQuery, joinPairs(query, "&")))
	if argument := arguments[bodyKey]; op.Body != nil && argument.Exists() {
		r.body, r.Type, err = op.Body.write(argument)
	}
	return r, err
}

func joinFilled(separator string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}

// fillPath refuses a segment of dots, which leads to another path however it is escaped.
func fillPath(template string, values map[string]string) (string, error) {
	segments := strings.Split(template, "/")
	for i, segment := range segments {
		segments[i] = pathParameter().ReplaceAllStringFunc(segment, func(match string) string { return values[match[1:len(match)-1]] })
		if filled, _, _ := strings.Cut(segments[i], "?"); segments[i] != segment && (filled == "." || filled == "..") {
			return "", fmt.Errorf("%s in the path cannot be %q, which would lead to another path", segment, filled)
		}
	}
	return strings.Join(segments, "/"), nil
}

func isAlphanumeric(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func asItIs(text string) string { return text }

func escape(text string) string { return escapeAllBut("", text) }

func escapeAllBut(kept, text string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if isAlphanumeric(rune(c)) || strings.IndexByte("-._~", c) >= 0 || strings.IndexByte(kept, c) >= 0 {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", c)
		}
	}
	return escaped.String()
}

// escaper is for a query or a form. Where reserved characters are allowed, those that end a value are still escaped.
func (p parameter) escaper() func(string) string {
	if p.Reserved {
		return func(text string) string { return escapeAllBut(":/?@!$'()*,", text) }
	}
	return escape
}

// textOf gives a string as it is, and any other value as JSON, with all its digits.
func textOf(v gjson.Result) string {
	if v.Type == gjson.String || v.Type == gjson.Null {
		return v.Str
	}
	return string(compact([]byte(v.Raw)))
}

// takeApart gives the items of an array or the fields of an object. Items and a plain value have the name given.
func takeApart(name string, v gjson.Result, escape func(string) string) (pairs []pair) {
	isObject := v.IsObject()
	v.ForEach(func(key, item gjson.Result) bool {
		if isObject {
			name = key.Str
		}
		if item.Type != gjson.Null {
			pairs = append(pairs, pair{escape(name), escape(textOf(item))})
		}
		return true
	})
	return pairs
}

// list joins a value's parts, with the names of an object's fields among them.
func list(v gjson.Result, parts []pair, afterName, separator string) string {
	if v.IsObject() {
		return joinWith(parts, separator, func(p pair) string { return p.name + afterName + p.value })
	}
	return joinWith(parts, separator, func(p pair) string { return p.value })
}

func joinWith(pairs []pair, separator string, write func(pair) string) string {
	texts := make([]string, len(pairs))
	for i, p := range pairs {
		texts[i] = write(p)
	}
	return strings.Join(texts, separator)
}

// content is the text of a parameter that has a media type and no style.
func (p parameter) content(v gjson.Result) string {
	if isJSON(p.MediaType) {
		return string(compact([]byte(v.Raw)))
	}
	return textOf(v)
}

// segment writes a parameter of a path or a header.
func (p parameter) segment(v gjson.Result, escape func(string) string) string {
	if p.Style == "" {
		return escape(p.content(v))
	}
	if p.Style == "matrix" {
		return joinWith(p.pairs(v, escape), "", func(p pair) string { return ";" + joinFilled("=", p.name, p.value) })
	}
	start, afterName, separator := "", ",", ","
	if p.Style == "label" {
		start = "."
	}
	if p.Explode {
		if afterName = "="; start != "" {
			separator = start
		}
	}
	return start + list(v, takeApart(p.Name, v, escape), afterName, separator)
}

// pairs writes a parameter of a query, a cookie or a form.
func (p parameter) pairs(v gjson.Result, escape func(string) string) []pair {
	switch p.Style {
	case "":
		return []pair{{escape(p.Name), escape(p.content(v))}}
	case "deepObject":
		return appendDeep(nil, p.Name, v, escape)
	}
	parts, separator := takeApart(p.Name, v, escape), ","
	if p.Explode || parts == nil {
		return parts
	}
	if delimiter, ok := map[string]string{"spaceDelimited": " ", "pipeDelimited": "|"}[p.Style]; ok {
		separator = escape(delimiter)
	}
	return []pair{{escape(p.Name), list(v, parts, separator, separator)}}
}

// appendDeep goes on where the specification stops, as Stripe, Rails and PHP read it: a[b][0][c]=1.
func appendDeep(pairs []pair, name string, v gjson.Result, escape func(string) string) []pair {
	if v.Type != gjson.JSON {
		return append(pairs, pair{escape(name), escape(textOf(v))})
	}
	isArray, position := v.IsArray(), 0
	v.ForEach(func(key, item gjson.Result) bool {
		if isArray {
			key.Str = strconv.Itoa(position)
		}
		position++
		pairs = appendDeep(pairs, name+"["+key.Str+"]", item, escape)
		return true
	})
	return pairs
}

// longestName bounds the names that lead to a value in a query or a form, since each value repeats them.
const longestName = 1000

func checkNames(v gjson.Result, length int) (err error) {
	if length > longestName {
		return fmt.Errorf("the names that lead to one of its values are longer than %d bytes together", longestName)
	}
	if v.Type == gjson.JSON {
		v.ForEach(func(key, item gjson.Result) bool {
			err = checkNames(item, length+len(key.Str)+len("%5B%5D"))
			return err == nil
		})
	}
	return err
}
