package draft

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/textfile"
)

// A clientFile is the settings of Claude, Cursor or VS Code.
type clientFile struct {
	MCPServers, Servers map[string]json.RawMessage
	Inputs              []input
	// VS Code's settings.json has the above under mcp, and Claude Code's own file under each project's folder.
	MCP      *clientFile
	Projects map[string]clientFile
}

type entry struct {
	Command, URL, ServerURL, HTTPURL string
	Args                             []text
	Env, Headers                     map[string]text
	Disabled                         bool
}

// A text is a string, which people also write as a number or a boolean.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if strings.ContainsRune(`"n[{`, rune(data[0])) {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = text(data)
	return nil
}

func stringsOf(texts map[string]text) map[string]string {
	values := map[string]string{}
	for name, value := range texts {
		values[name] = string(value)
	}
	return values
}

// An Entry is one server of a client's file. It has a Draft, or a reason to be skipped, or a fault.
type Entry struct {
	Name    string
	Draft   *Draft
	Skipped string
	Err     error
}

// Client drafts the servers in a client's settings, by name. Pass the drafts of packages to [Project.Examine].
func (p *Project) Client(file string) ([]Entry, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	// This blanks out comments and trailing commas, and moves nothing.
	content = pretty.Spec(textfile.Decode(content))
	var top clientFile
	if err := json.Unmarshal(content, &top); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line := 1 + strings.Count(string(content[:min(int(syntax.Offset), len(content))]), "\n")
			return nil, fmt.Errorf("%s:%d: not valid JSON: %w", file, line, err)
		}
		return nil, fmt.Errorf("%s: %w", file, misshapen(err))
	}
	all, inputs := map[string]json.RawMessage{}, []input(nil)
	for _, part := range []clientFile{top, *cmp.Or(top.MCP, &clientFile{}), top.Projects[p.dir]} {
		maps.Copy(all, part.Servers)
		maps.Copy(all, part.MCPServers)
		inputs = append(inputs, part.Inputs...)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf(`%s has no servers under "mcpServers" or "servers"`, file)
	}
	for _, match := range reference().FindAllSubmatch(content, -1) {
		name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(string(match[1]), "env:"), "input:"), ":-")
		p.used = append(p.used, variableName(name))
	}
	workspace := p.dir
	if folder := filepath.Dir(file); slices.Contains([]string{".vscode", ".cursor"}, filepath.Base(folder)) {
		if home, _ := os.UserHomeDir(); filepath.Dir(folder) != home {
			workspace = filepath.Dir(folder)
		}
	}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(all)) {
		e := Entry{Name: name, Draft: newDraft(name)}
		// Two entries may come to one name here, and are still two servers.
		for base, n := e.Draft.Name, 2; slices.ContainsFunc(entries, func(other Entry) bool { return other.Draft != nil && other.Draft.Name == e.Draft.Name }); n++ {
			e.Draft.Name = fmt.Sprint(base, n)
		}
		if e.Skipped, e.Err = (settings{p, e.Draft, workspace, inputs}).read(all[name]); e.Skipped != "" || e.Err != nil {
			e.Draft = nil
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func misshapen(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "it"), wrong.Value)
	}
	return err
}

var knownKeys = []string{"command", "args", "env", "url", "serverUrl", "httpUrl", "headers", "disabled", "type", "transport", "description"}

func (s settings) read(source json.RawMessage) (skipped string, _ error) {
	var e entry
	var members map[string]any
	if err := cmp.Or(json.Unmarshal(source, &e), json.Unmarshal(source, &members)); err != nil {
		return "", misshapen(err)
	}
	if e.Disabled {
		return "it is disabled", nil
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(knownKeys, key) {
			s.notef("its setting %q is not carried over", key)
		}
	}
	if address := cmp.Or(e.URL, e.ServerURL, e.HTTPURL); address != "" {
		s.Kind = config.ServerRemote
		return "", s.setRemote(address, stringsOf(e.Headers))
	}
	words := []string{e.Command}
	// Cursor takes a whole command line.
	if len(e.Args) == 0 && !filepath.IsAbs(e.Command) {
		words = strings.Fields(e.Command)
	}
	for _, arg := range e.Args {
		words = append(words, string(arg))
	}
	if len(words) > 2 && programOf(words[0]) == "cmd" && strings.EqualFold(words[1], "/c") {
		words = words[2:]
	}
	if len(words) == 0 || words[0] == "" {
		return "", errors.New("it has neither a command nor a url")
	}
	if programOf(words[0]) == "toolrack" {
		return "it is toolrack itself", nil
	}
	spec, args := packageIn(words)
	if (spec == "mcp-remote" || strings.HasPrefix(spec, "mcp-remote@")) && len(args) > 0 && strings.HasPrefix(args[0], "http") {
		return "", s.setBridged(args, stringsOf(e.Env))
	}
	s.Kind, s.Draft.Package = config.ServerPackage, spec
	if spec == "" {
		s.Kind, s.Command, args = config.ServerCommand, []string{s.filled(s.resolve("", words[0]))}, words[1:]
	}
	s.setEnv(stringsOf(e.Env))
	s.setArgs(args)
	s.settle()
	s.grantPaths()
	for _, host := range s.hosts {
		grant(&s.Given, config.Grant{Kind: "net", Value: host})
	}
	if spec == "" {
		s.completeCommand()
	}
	return "", nil
}

// setBridged reaches directly the server that mcp-remote, which fills in its own variables, was a bridge to.
func (s settings) setBridged(args []string, env map[string]string) error {
	var headers []string
	fill := func(text string) string {
		return reference().ReplaceAllStringFunc(text, func(match string) string { return cmp.Or(env[match[2:len(match)-1]], match) })
	}
	for i := 1; i < len(args)-1; i++ {
		if args[i] == "--header" {
			headers = append(headers, fill(args[i+1]))
		}
	}
	if s.Kind = config.ServerRemote; len(headers) == 0 {
		s.notef("if mcp-remote signed in for you, give the server a token in its headers")
	}
	return s.setRemote(fill(args[0]), headersOf(headers))
}

func (s settings) completeCommand() {
	for _, key := range s.keys {
		grant(&s.Given, config.Grant{Kind: config.SecretRevealed, Value: key})
	}
	// A command is taken as it stands, so only what refers to a variable has to be among the args.
	for len(s.Args) > 0 && !reference().MatchString(s.Args[0]) {
		s.Command, s.Args = append(s.Command, s.Args[0]), s.Args[1:]
	}
	switch program := programOf(s.Command[0]); program {
	case "docker", "podman":
		s.notef("%s needs its socket, which a confined program cannot reach. To run it with all your rights, set confine = false", program)
	case "uvx", "pipx", "npx", "bunx", "pnpm", "yarn":
		s.notef("%s downloads code as it starts, which a confined program cannot. Install the server, and name its program in command", program)
	}
}

func programOf(word string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(word, `\`, "/")))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".cmd"), ".exe")
}

var (
	packageSpec = pattern(`^((?:@[\w.-]+/)?\w[\w.-]*)(?:@([^/:\s$]+))?$`)
	// runners start a file or another command, so they are not the server.
	runners = []string{"tsx", "ts-node", "node", "bun", "deno", "dotenv-cli", "cross-env", "supergateway", "@smithery/cli"}
)

// packageIn returns the package of a registry that a command such as npx runs, if it does, and the arguments for it.
func packageIn(words []string) (spec string, args []string) {
	switch program := programOf(words[0]); {
	case program == "npx", program == "bunx", program == "pnpx":
		args = words[1:]
	case len(words) > 1 && slices.Contains([]string{"pnpm dlx", "yarn dlx", "bun x", "npm exec", "npm x"}, program+" "+words[1]):
		args = words[2:]
	}
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		switch flag, value, _ := strings.Cut(args[0], "="); {
		case flag == "--package" && value != "" && spec == "":
			spec = value
		case (flag == "-p" || flag == "--package") && len(args) > 1 && spec == "":
			spec, args = args[1], args[1:]
		case !slices.Contains([]string{"-y", "--yes", "-q", "--quiet", "--silent", "--bun", "--prefer-offline", "--prefer-online", "--"}, flag):
			return "", nil
		}
	}
	if len(args) == 0 {
		return "", nil
	}
	match := packageSpec().FindStringSubmatch(cmp.Or(spec, args[0]))
	// Where the program is named apart from its package, it has to be the one that toolrack would choose.
	if match == nil || slices.Contains(runners, match[1]) || spec != "" && args[0] != path.Base(match[1]) && !strings.Contains(args[0], "mcp") {
		return "", nil
	}
	if args = args[1:]; len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	return strings.TrimSuffix(match[0], "@latest"), args
}
