// Package share moves tools between projects: it packs a project as an npm package, and adds a package's tools to a project.
package share

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/build/npm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/jsonvalue"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/tool"
)

// An Archive is an npm package, as a .tgz file holds it.
type Archive struct {
	Name, Version string
	Data          []byte
	Offer         Offer
	// Warnings say what of the project was left out.
	Warnings []string
}

// FileName is what npm would call the archive.
func (a *Archive) FileName() string { return flatName(a.Name) + "-" + a.Version + ".tgz" }

func flatName(name string) string { return strings.NewReplacer("@", "", "/", "-").Replace(name) }

var errNoTools = errors.New("there is no tool to pack. To write one: toolrack tools create NAME")

// sharedWithApplication are the packages of which a program should have one copy, and which are therefore peers.
var sharedWithApplication = []string{"zod", "ai", "@langchain/core", "@openassistant/utils"}

// A packing is the work of packing one project.
type packing struct {
	Archive
	compiler *bundle.Compiler
	settings *config.Config
	env      *config.Env
	loaded   *toolset.Toolset
	tools    []packedTool
}

// packedTool is Packed of the library's styles/packed.ts.
type packedTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	FullSchema  json.RawMessage `json:"fullSchema,omitempty"`
	Approval    bool            `json:"approval,omitempty"`
	Context     map[string]any  `json:"context,omitempty"`
	Path        string          `json:"path"`
	IsFunction  bool            `json:"isFunction,omitempty"`

	file         string
	outputSchema json.RawMessage
}

// Pack makes a package of the project in dir. The same project gives the same bytes.
func Pack(ctx context.Context, dir string, progress io.Writer) (*Archive, error) {
	return pack(ctx, dir, progress, true)
}

// pack loads the tools with the project's grants only if it is the user's own.
func pack(ctx context.Context, dir string, progress io.Writer, own bool) (*Archive, error) {
	p := &packing{env: config.FixedEnv(nil)}
	var err error
	if p.compiler, err = project.Compiler(dir, progress); err != nil {
		return nil, err
	}
	if p.settings, err = config.Load(dir); err != nil {
		return nil, err
	}
	fields, err := p.identify()
	if err != nil {
		return nil, err
	}
	if p.env, err = config.LoadEnv(dir); err != nil {
		return nil, err
	}
	if err := p.load(ctx, own); err != nil {
		return nil, err
	}
	files, err := p.files(ctx, fields)
	if err != nil {
		return nil, err
	}
	if err := p.checkLeaks(files); err != nil {
		return nil, err
	}
	p.Data, err = tarball(files)
	return &p.Archive, err
}

// toolsets returns the project's own toolsets with their files: those that were added are not its to pass on.
func toolsets(dir string, settings *config.Config) (all []config.Toolset, files []string) {
	for _, t := range append([]config.Toolset{settings.Project}, settings.Toolsets...) {
		found, _ := project.ToolFiles(dir, &config.Config{Project: t})
		found = slices.DeleteFunc(found, func(file string) bool { return addedPackage(dir, file) != "" })
		if len(found) > 0 {
			all, files = append(all, t), append(files, found...)
		}
	}
	slices.Sort(files)
	return all, slices.Compact(files)
}

// load finds the tools, and the grants that they ask for.
func (p *packing) load(ctx context.Context, own bool) error {
	all, files := toolsets(p.compiler.Dir, p.settings)
	if len(files) == 0 {
		return errNoTools
	}
	var grants []config.Grant
	for _, t := range all {
		grants = append(grants, t.Grants()...)
		for _, name := range slices.Sorted(maps.Keys(t.Secrets)) {
			if t.Secrets[name].OAuth.Token != "" {
				p.warn("the oauth of %s is left out, since its client is registered for your server. Whoever uses the package sets their own, or has people paste a value", name)
			}
		}
	}
	if len(all) > 1 {
		p.warn("the project's %d toolsets become one, which asks for the grants of them all", len(all))
	}
	merged, err := config.Granting(grants)
	if err != nil {
		return fmt.Errorf("the grants of the project's toolsets cannot stand together in one package: %w", err)
	}
	for _, grant := range merged.Grants() {
		if namesThisComputer(grant) {
			p.warn("the grant %s %q names a place on this computer, so the package does not ask for it", grant.Kind, grant.Value)
		} else {
			p.Offer.Grants = append(p.Offer.Grants, grant)
		}
	}
	// A file may read its settings while it loads. It gets no grant with which it could do anything.
	reading := config.Toolset{Limits: config.DefaultLimits}
	if own {
		reading = config.Toolset{Limits: p.settings.Project.Limits, Allow: config.Allow{Env: merged.Allow.Env, Read: merged.Allow.Read}, Secrets: map[string]config.Secret{}}
		for name, secret := range merged.Secrets {
			reading.Secrets[name] = config.Secret{Reveal: secret.Reveal}
		}
	}
	if p.loaded, err = inspect(ctx, p.compiler, files, reading, p.env); err != nil {
		return err
	}
	if err := failures(p.loaded.Problems); err != nil {
		return fmt.Errorf("nothing was packed, since the project does not load:\n%w", err)
	}
	for _, t := range p.loaded.Tools {
		if err := p.take(t); err != nil {
			return err
		}
	}
	if len(p.tools) == 0 {
		return errNoTools
	}
	slices.SortFunc(p.tools, func(a, b packedTool) int { return cmp.Compare(a.Name, b.Name) })
	for _, t := range p.tools {
		p.Offer.Tools = append(p.Offer.Tools, Summary{t.Name, t.Description})
	}
	return nil
}

func (p *packing) take(t tool.Tool) error {
	name := tool.ListedName(t.Name)
	file, path := p.loaded.Export(t.Name)
	if slices.ContainsFunc(p.tools, func(other packedTool) bool { return other.Name == name }) {
		return fmt.Errorf("nothing was packed, since two tools are named %s: in %s and in %s", name, file, t.Origin.File)
	}
	own := p.settings.Tools.For(t.Name)
	if own.ByManager {
		p.warn("%s will ask its caller for approval, since a package cannot ask a manager. Whoever uses it sets approval = \"manager\" again", name)
	}
	context := map[string]any{}
	maps.Copy(context, p.settings.Project.Context)
	for _, named := range p.settings.Toolsets {
		if found, _ := project.ToolFiles(p.compiler.Dir, &config.Config{Project: named}); slices.Contains(found, t.Origin.File) {
			maps.Copy(context, named.Context)
		}
	}
	maps.Copy(context, own.Context)
	for _, key := range slices.Sorted(maps.Keys(context)) {
		if hasLiteral(context[key]) {
			delete(context, key)
			p.warn("the context's %s is left out, since text in %s may be private. Whoever uses the package sets it", key, config.FileName)
		}
	}
	packed := packedTool{
		Name: name, Description: t.Description, InputSchema: t.InputSchema, FullSchema: t.FullSchema, Approval: own.Approval, Context: context,
		Path: path, IsFunction: slices.Contains(p.loaded.Bundle.Functions, file), file: file, outputSchema: t.OutputSchema,
	}
	p.tools = append(p.tools, packed)
	return nil
}

func (p *packing) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
}

// inspect runs files once, to find their tools.
func inspect(ctx context.Context, compiler *bundle.Compiler, files []string, settings config.Toolset, env *config.Env) (*toolset.Toolset, error) {
	loaded, err := toolset.Load(ctx, toolset.Spec{Compiler: compiler, Files: files, Config: settings, Env: env, Log: slog.New(slog.DiscardHandler)}, nil)
	if err == nil {
		loaded.Close()
	}
	return loaded, err
}

func failures(problems []diag.Problem) error {
	var errs []error
	for _, problem := range problems {
		if !problem.Warning {
			errs = append(errs, problem)
		}
	}
	return errors.Join(errs...)
}

// files returns all that the package holds, by path. fields are those of its package.json that the author wrote.
func (p *packing) files(ctx context.Context, fields map[string]any) (map[string][]byte, error) {
	files := map[string][]byte{"dist/index.d.ts": p.declarations()}
	dependencies, peers := map[string]string{}, map[string]string{}
	for name, forNode := range map[string]bool{"dist/index.js": true, "dist/toolrack.js": false} {
		module, err := p.compiler.Module(ctx, p.loaded.Bundle, p.entry(forNode), forNode)
		if err != nil {
			return nil, fmt.Errorf("nothing was packed:\n%w", err)
		}
		files[name] = module.Code
		for name, declared := range module.Imports {
			if declared.Peer || slices.Contains(sharedWithApplication, name) {
				peers[name] = declared.Range
			} else {
				dependencies[name] = declared.Range
			}
		}
	}
	p.Offer.Format = offerFormat
	maps.Copy(fields, map[string]any{
		"name": p.Name, "version": p.Version, "type": "module", "main": "dist/index.js", "types": "dist/index.d.ts",
		"exports": map[string]any{
			".":              json.RawMessage(`{"types":"./dist/index.d.ts","default":"./dist/index.js"}`),
			"./toolrack":     "./dist/toolrack.js",
			"./package.json": "./package.json",
		},
		"dependencies": dependencies, "peerDependencies": peers, "toolrack": p.Offer,
	})
	files["package.json"] = jsonvalue.Indented(fields)
	return files, addProse(p.compiler.Dir, files)
}

// entry is the source from which the tools are bundled, for Node or for toolrack.
func (p *packing) entry(forNode bool) string {
	var source strings.Builder
	if forNode {
		fmt.Fprintf(&source, "import { portable } from %[1]q;\nexport { convertToLangchainTool, convertToVercelAiTool } from %[1]q;\n", bundle.PortableLibrary)
	}
	var members string
	for i, t := range p.tools {
		fmt.Fprintf(&source, "import * as file%d from %s;\n", i, jsonvalue.Compact("./"+t.file))
		// As text, since a key named __proto__ means something else in a literal.
		value := fmt.Sprintf(`{ [Symbol.for("toolrack.style")]: "packed", exports: file%d, ...JSON.parse(%s) }`, i, jsonvalue.Compact(jsonvalue.Compact(t)))
		if forNode {
			value = "portable(" + value + ")"
		}
		fmt.Fprintf(&source, "const tool%d = %s;\n", i, value)
		if name, ok := p.exportName(t.Name); ok && forNode {
			fmt.Fprintf(&source, "export { tool%d as %s };\n", i, name)
		}
		members += fmt.Sprintf("[%s]: tool%d, ", jsonvalue.Compact(t.Name), i)
	}
	return source.String() + "export const tools = { " + members + "};\n"
}

// exportName gives the name under which a tool is exported by itself, unless that is taken.
func (p *packing) exportName(name string) (string, bool) {
	export := strings.ReplaceAll(name, "-", "_")
	taken := slices.Contains([]string{"tools", "convertToLangchainTool", "convertToVercelAiTool", "then"}, export) ||
		export != name && slices.ContainsFunc(p.tools, func(t packedTool) bool { return t.Name != name && strings.ReplaceAll(t.Name, "-", "_") == export })
	return export, !taken
}

// identify names the package, and returns the fields of package.json that describe it.
func (p *packing) identify() (map[string]any, error) {
	fields := map[string]any{}
	if err := readManifest(p.compiler.Dir, &fields); err != nil {
		return nil, err
	}
	fromFolder := strings.Trim(onlyWord(strings.ToLower(filepath.Base(p.compiler.Dir)), "_-."), "-_.")
	name, _ := fields["name"].(string)
	version, _ := fields["version"].(string)
	p.Name, p.Version = cmp.Or(name, fromFolder), cmp.Or(version, "0.1.0")
	err := npm.CheckIdentity(p.Name, p.Version)
	if p.Name != strings.ToLower(p.Name) {
		err = fmt.Errorf("npm refuses the name %q, which has capitals", p.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("%w. Set name and version in package.json", err)
	}
	// toolrack writes "private" into a package.json that it makes, which has no name.
	if name == "" {
		delete(fields, "private")
	} else if fields["private"] == true {
		p.warn(`package.json says "private": true, so npm will not publish the package`)
	}
	maps.DeleteFunc(fields, func(key string, _ any) bool {
		return !slices.Contains(strings.Fields("description keywords license author contributors homepage repository bugs funding engines private publishConfig"), key)
	})
	return fields, nil
}

// onlyWord puts a hyphen for all but ASCII letters, digits and the characters of extra.
func onlyWord(text, extra string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(extra, r) {
			return r
		}
		return '-'
	}, text)
}
