package draft

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/config"
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	keyName      = pattern(`(?i)key|token|secret|pass(w|ph|$)|pwd|credential|auth(?:$|[^o]|oriz)|cookie|session|bearer|jwt|(^|[_-])(pat|sig|dsn|pw|pin|otp)($|[_-])`)
	settingName  = pattern(`(?i)(path|file|dir|url|uri|host|endpoint|type|mode|method|user|name|timeout|enabled|max.?tokens|keywords?)$`)
	settingValue = pattern(`(?i)^(true|false|yes|no|on|off|none|[01])?$`)
	pathValue    = pattern(`^(~?/|\.\.?(/|$)|~$|[A-Za-z]:[\\/])`)
	randomValue  = pattern(`^[\w+=.-]*(?:[A-Za-z0-9]{20}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})[\w+=.-]*$`)
	reference    = pattern(`\$\{([^{}]+)\}`)
	// plainValue matches what is too short for a key: a small number, a version, a date, or only punctuation.
	plainValue = pattern(`^(\d{1,5}([.-]\d{1,3}){0,3}|\W*)$`)
	// plainWord matches the flags, names and files that a command line or the path of an address is made of.
	plainWord = pattern(`^(--[a-zA-Z][a-zA-Z\d-]*|-[a-zA-Z]|v\d[\w.]{0,7}|[a-z_./@-]+|[A-Z_]+|[\w./-]+\.(py|[cm]?[jt]s|jar|json|toml|ya?ml))$`)
	// usualWord matches the plain words of a command line that nobody would have chosen as a password.
	usualWord = pattern(`^(-|v\d)|/|mcp|server|\.(py|[cm]?[jt]s|jar|json|toml|ya?ml)$|^(run|serve|start|exec|tool|stdio|sse|http|node|python|tsx|deno|bun|all)$`)
	// usualFlag matches the flags whose value is known to be no password.
	usualFlag = pattern(`^m$|(transport|level|format|region|from|with|tools|toolsets|browser)$`)
	// connectionString matches a password or a key that is written out in an address, or in a database's settings.
	connectionString = pattern(`(?i)://[^/@\s:]*:[^$@\s][^@\s]*@|^https?://[^/@\s$:]+@|(?:^|[;?& ])(?:password|pwd)=[^$]`)
	// addressParts has what comes before the path, the path, and the rest.
	addressParts  = pattern(`(?s)^((?:\w+://)?[^/?]*)([^?]*)(.*)`)
	namedArgument = pattern(`^(?:--?)?([\w-]{1,40})(?:=|: *)([^=].*)$`)
	// The second group of each of these may be a key, and the first is its name.
	afterScheme = pattern(`(?i)\b(bearer|basic|^token) +((?:[^\s"$]|\$[^{"\s])+)`)
	jsonMember  = pattern(`"([\w-]+)"\s*:\s*"([^"\\]+)"`)
	queryPair   = pattern(`[?&;]([\w.-]+)=([^&;#]+)`)
	pathSegment = pattern(`()/([^/?#]+)`)
)

// isKey judges a value by its own look and by the name that it goes under.
func isKey(name, value string) bool {
	if settingValue().MatchString(value) || reference().MatchString(value) {
		return false
	}
	isFile := pathValue().MatchString(value) && filepath.Ext(value) != ""
	return isKeyName(name) && !isFile || randomValue().MatchString(value) && strings.ContainsAny(value, "0123456789")
}

func isKeyName(name string) bool {
	return keyName().MatchString(name) && !settingName().MatchString(name)
}

// An input is a value that VS Code asks its user for.
type input struct {
	ID, Description, Default string
	Password                 bool
}

// settings turns a client's values into those of a draft, with no key left in them.
type settings struct {
	*Project
	*Draft
	workspace string
	inputs    []input
}

func variableName(parts ...string) string {
	name := strings.Trim(regexp.MustCompile(`[\W_]+`).ReplaceAllString(strings.ToUpper(strings.Join(parts, "_")), "_"), "_")
	if name == "" || name[0] <= '9' {
		return "KEY_" + name
	}
	return name
}

// store finds a variable for a value. It takes no name that has another value, nor one under which something else
// would be handed this value.
func (s settings) store(name, value string) string {
	own := name
	if !strings.HasPrefix(name, variableName(s.Name)) {
		own = variableName(s.Name, name)
	}
	for i, candidate := 1, name; ; i++ {
		now, isSet := s.env.Lookup(candidate)
		if planned, ok := s.values[candidate]; ok {
			now, isSet = planned, true
		}
		isUsed := slices.ContainsFunc(s.used, func(used string) bool { return config.MatchesTool(used, candidate) })
		if isSet && now == value || !isSet && !isUsed {
			if !s.env.InFile(candidate) {
				s.Values[candidate], s.values[candidate] = value, value
			}
			return candidate
		}
		// The number comes first, since a grant may cover every name with some start.
		if candidate = own; i > 1 {
			candidate = fmt.Sprintf("KEY%d_%s", i, own)
		}
	}
}

// storeKey returns the reference that takes a key's place.
func (s settings) storeKey(name, value string) string {
	name = s.store(name, value)
	s.keys = append(s.keys, name)
	return "${" + name + "}"
}

// withhold keeps a value out of toolrack.toml, which people commit, unless it is plainly no key. Not every key can be
// recognised. The server gets such a value as it is, from .env.
func (s settings) withhold(label, value string) string {
	isPath := pathValue().MatchString(value) && !strings.ContainsAny(value, "+=") || storageName().MatchString(label)
	if isPath || settingValue().MatchString(value) || plainValue().MatchString(value) || reference().MatchString(value) {
		return value
	}
	name := variableName(cmp.Or(label, "value"))
	// Under its bare name, it could be taken for a setting of toolrack's own.
	if !strings.HasPrefix(name, variableName(s.Name)) {
		name = variableName(s.Name, name)
	}
	name = s.store(name, value)
	grant(&s.Given, config.Grant{Kind: "env", Value: name})
	return "${" + name + "}"
}

// resolve rewrites the forms of ${…} that clients have. label is the name that the text goes under.
func (s settings) resolve(label, text string) string {
	return reference().ReplaceAllStringFunc(text, func(match string) string {
		name, fallback, _ := strings.Cut(strings.TrimPrefix(match[2:len(match)-1], "env:"), ":-")
		secret, help := isKeyName(label) || afterScheme().MatchString(strings.ReplaceAll(text, match, "x")), ""
		switch id, isInput := strings.CutPrefix(name, "input:"); {
		case name == "workspaceFolder", name == "workspaceRoot":
			return s.workspace
		case name == "workspaceFolderBasename":
			return filepath.Base(s.workspace)
		case name == "pathSeparator", name == "/":
			return string(filepath.Separator)
		case name == "userHome", name == "HOME":
			home, _ := os.UserHomeDir() // without one, the client had nothing to put here either
			return home
		case isInput:
			name = variableName(id)
			if i := slices.IndexFunc(s.inputs, func(in input) bool { return in.ID == id }); i >= 0 {
				secret, fallback, help = secret || s.inputs[i].Password, s.inputs[i].Default, s.inputs[i].Description
			}
		case strings.ContainsAny(name, ": *"):
			s.notef("toolrack does not fill in ${%s}. Write its value in %s", name, config.FileName)
			return match
		}
		if _, isSet := s.env.Lookup(name); fallback != "" && !s.env.InFile(name) {
			s.Values[name], s.values[name] = fallback, fallback
		} else if !isSet {
			s.notef("set %s in %s", strings.TrimSuffix(name+" ("+help+")", " ()"), config.EnvFileName)
		}
		if secret || isKeyName(name) {
			s.keys = append(s.keys, name)
		} else {
			grant(&s.Given, config.Grant{Kind: "env", Value: name})
		}
		return "${" + name + "}"
	})
}

// filled gives text with the values that its references have now, keys apart.
func (s settings) filled(text string) string {
	return reference().ReplaceAllStringFunc(text, func(match string) string {
		name := match[2 : len(match)-1]
		value, ok := s.env.Lookup(name)
		if !ok {
			value, ok = s.values[name]
		}
		if !ok || slices.Contains(s.keys, name) {
			return match
		}
		return value
	})
}

// convert gives what toolrack.toml has in place of a value that goes under label. variable is the name to keep a key under.
func (s settings) convert(label, variable, value string) string {
	value = s.resolve(label, value)
	hide := func(text string, in *regexp.Regexp, decode func(string) (string, error)) string {
		return in.ReplaceAllStringFunc(text, func(match string) string {
			at := in.FindStringSubmatchIndex(match)
			name, key := match[at[2]:at[3]], match[at[4]:at[5]]
			if in != afterScheme() && !isKey(name, key) {
				// An API's path is as its description has it.
				if in == pathSegment() && (plainWord().MatchString(key) || s.Kind == config.ServerOpenAPI) {
					return match
				}
				return match[:at[4]] + s.withhold(name, key) + match[at[5]:]
			}
			if decoded, err := decode(key); err == nil {
				key = decoded
			}
			return match[:at[4]] + s.storeKey(variable, key) + match[at[5]:]
		})
	}
	asItIs := func(text string) (string, error) { return text, nil }
	address, err := url.Parse(reference().ReplaceAllString(s.filled(value), "unset"))
	isAddress := err == nil && address.Host != ""
	if isAddress && !strings.Contains(address.Host, "unset") {
		s.hosts = append(s.hosts, address.Host)
	}
	switch {
	case isAddress && strings.HasPrefix(address.Scheme, "http") && address.User == nil:
		parts := addressParts().FindStringSubmatch(value)
		return parts[1] + hide(parts[2], pathSegment(), url.PathUnescape) + hide(parts[3], queryPair(), url.QueryUnescape)
	case connectionString().MatchString(value):
		// A driver needs the real password, since only in HTTP can a placeholder be swapped.
		name := s.store(variable, s.filled(value))
		grant(&s.Given, config.Grant{Kind: config.SecretRevealed, Value: name})
		return "${" + name + "}"
	case afterScheme().MatchString(value) && (isKeyName(label) || strings.HasPrefix(value, "{") || isKey("", value[strings.LastIndexByte(value, ' ')+1:])):
		return hide(hide(value, afterScheme(), asItIs), jsonMember(), asItIs)
	case isKey(label, value):
		return s.storeKey(variable, value)
	case strings.HasPrefix(value, "{"):
		value = hide(value, jsonMember(), asItIs)
	}
	return s.withhold(label, value)
}

func (s settings) setEnv(values map[string]string) {
	s.Env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		s.Env[name] = s.convert(name, variableName(name), values[name])
	}
}

// setArgs takes the name of an argument from the flag before it, or from its start as in --key=value and "Name: value".
func (s settings) setArgs(args []string) {
	for i, arg := range args {
		label, start := "", ""
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "-") {
			label = strings.TrimLeft(args[i-1], "-")
		}
		match := namedArgument().FindStringSubmatch(arg)
		if match != nil && !isKeyName(label) && !strings.HasPrefix(match[2], "//") && !pathValue().MatchString(arg) {
			label, start = match[1], strings.TrimSuffix(arg, match[2])
		}
		value := arg[len(start):]
		if isKey(label, value) || !s.isPlainArgument(label, value) {
			value = s.convert(label, variableName(s.Name, cmp.Or(label, "key")), value)
		}
		s.Args = append(s.Args, start+value)
	}
}

// isPlainArgument says whether a word may stay in toolrack.toml. People choose words as passwords, so it takes a reason.
func (s settings) isPlainArgument(label, value string) bool {
	_, isVariable := s.Env[value]
	_, err := os.Stat(filepath.Join(s.workspace, value))
	return plainWord().MatchString(value) &&
		(usualWord().MatchString(value) || usualFlag().MatchString(label) || settingName().MatchString(label) || isVariable || err == nil)
}

func (s settings) setRemote(address string, headers map[string]string) error {
	address = s.resolve("", address)
	// The host has to be written out, since it is a grant.
	start := addressParts().FindStringSubmatch(address)[1]
	address = s.filled(start) + address[len(start):]
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return errors.New("its address is not valid, or its host comes from a variable that is not set")
	}
	if user := parsed.User; user != nil {
		password, _ := user.Password()
		headers["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
		address = parsed.Scheme + "://" + address[strings.Index(address, "@"+parsed.Host)+1:]
	}
	s.URL, s.Headers = s.convert("", variableName(s.Name, "key"), address), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		variable := variableName(s.Name, strings.TrimPrefix(strings.ToLower(name), "x-"))
		if strings.EqualFold(name, "Authorization") {
			variable = variableName(s.Name, "token")
		}
		s.Headers[name] = s.convert(name, variable, headers[name])
	}
	for _, key := range s.keys {
		grant(&s.Given, config.Grant{Kind: config.SecretToHost, Value: key, Host: parsed.Host})
	}
	s.settle()
	return nil
}

// settle drops the plain grant of a variable that has turned out to hold a key.
func (d *Draft) settle() {
	d.Given = slices.DeleteFunc(d.Given, func(g config.Grant) bool { return g.Kind == "env" && slices.Contains(d.keys, g.Value) })
}
