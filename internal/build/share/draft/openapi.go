package draft

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/textfile"
)

// IsDescription says whether a file's name is one that an OpenAPI description would have.
func IsDescription(file string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(file)))
}

// A description is what an OpenAPI file says of where its API is, and of how to sign in.
type description struct {
	OpenAPI, Swagger any
	Servers          []struct {
		URL       string
		Variables map[string]struct{ Default any }
	}
	Security   []map[string]any
	Components struct {
		Schemes map[string]struct{ Type, Scheme, In, Name string } `json:"securitySchemes" yaml:"securitySchemes"`
	}
}

// API drafts the server of an OpenAPI file in the project. The name, address and headers may be left to the file.
func (p *Project) API(name, file, address string, headers []string) (*Draft, error) {
	file, err := p.local(file)
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(filepath.Join(p.dir, file))
	if err != nil {
		return nil, err
	}
	var api description
	if content = textfile.Decode(content); json.Valid(content) {
		err = json.Unmarshal(content, &api)
	} else {
		err = yaml.Unmarshal(content, &api)
	}
	switch {
	case api.Swagger != nil:
		return nil, errors.New("it is Swagger 2.0. Convert it to OpenAPI 3 first")
	case api.OpenAPI == nil:
		return nil, errors.Join(errors.New(`it is not an OpenAPI file. If it is a client's mcp.json, use toolrack import`), misshapen(err))
	case err != nil:
		return nil, misshapen(err)
	}
	if address == "" && len(api.Servers) > 0 {
		address = api.Servers[0].URL
		for variable, value := range api.Servers[0].Variables {
			address = strings.ReplaceAll(address, "{"+variable+"}", fmt.Sprint(value.Default))
		}
		// The file may not choose which of the project's variables are sent.
		if strings.Contains(address, "{") {
			address = ""
		}
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil, errors.New("it does not give the API's whole address. Give that with --url")
	}
	d := newDraft(cmp.Or(name, nameOfFile(file)))
	d.Kind, d.OpenAPI = config.ServerOpenAPI, file
	if err := (settings{p, d, p.dir, nil}).setRemote(address, headersOf(headers)); err != nil {
		return nil, err
	}
	if len(d.keys) == 0 {
		p.signIn(d, api, parsed.Host)
	}
	return d, nil
}

// signIn adds the first way of signing in that a header or the query can carry. The file chose the host, so the key needs consent.
func (p *Project) signIn(d *Draft, api description, host string) {
	var names []string
	for _, requirement := range api.Security {
		names = append(names, slices.Sorted(maps.Keys(requirement))...)
	}
	for _, name := range append(names, slices.Sorted(maps.Keys(api.Components.Schemes))...) {
		variable, help := variableName(d.Name, "token"), ""
		switch scheme, key := api.Components.Schemes[name], "${"+variable+"}"; {
		case scheme.Type == "apiKey" && scheme.In == "header":
			d.Headers[scheme.Name] = key
		case scheme.Type == "apiKey" && scheme.In == "query" && !strings.Contains(d.URL, "?"):
			d.URL += "?" + url.QueryEscape(scheme.Name) + "=" + key
		case strings.EqualFold(scheme.Scheme, "basic"):
			d.Headers["Authorization"], help = "Basic "+key, ", to the base64 of user:password"
		case strings.EqualFold(scheme.Scheme, "bearer"), scheme.Type == "oauth2", scheme.Type == "openIdConnect":
			d.Headers["Authorization"] = "Bearer " + key
		default:
			continue
		}
		grant(&d.Wanted, config.Grant{Kind: config.SecretToHost, Value: variable, Host: host})
		if _, isSet := p.env.Lookup(variable); !isSet {
			d.notef("set %s in %s%s", variable, config.EnvFileName, help)
		}
		return
	}
}
