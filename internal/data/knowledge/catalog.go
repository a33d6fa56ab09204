package knowledge

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"
)

// A Resource is what the front matter of an EventCatalog page says.
type Resource struct {
	// Kind is domain, service, event, command, query, channel, flow, entity, container, team or user.
	Kind    string   `json:"kind"`
	ID      string   `json:"id"`
	Version string   `json:"version,omitempty"`
	Summary string   `json:"summary,omitempty"`
	Owners  []string `json:"owners,omitempty"`
	Members []string `json:"members,omitempty"`
	// Superseded marks a page in a versioned/ folder.
	Superseded bool `json:"superseded,omitempty"`

	Sends    []Reference `json:"sends,omitempty"`
	Receives []Reference `json:"receives,omitempty"`
	Services []Reference `json:"services,omitempty"`
	Domains  []Reference `json:"domains,omitempty"`
}

// A Reference names a resource. Its version may be a range, and without one it means the latest.
type Reference struct {
	ID      string `json:"id"`
	Version string `json:"version,omitempty"`
}

// UnmarshalYAML reads a bare id as well as a mapping.
func (r *Reference) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&r.ID)
	}
	type plain Reference
	return node.Decode((*plain)(r))
}

type frontMatter struct {
	Title, Name, ID, Version, Summary, Description      string
	Tags                                                []string
	Owners, Members, Sends, Receives, Services, Domains []Reference
}

func ids(references []Reference) (ids []string) {
	for _, reference := range references {
		ids = append(ids, reference.ID)
	}
	return ids
}

// kindIn gives the kind of the resources that a folder of this name holds.
func kindIn(folder string) string {
	switch folder {
	case "domains", "services", "events", "commands", "channels", "flows", "containers", "teams", "users":
		return strings.TrimSuffix(folder, "s")
	case "subdomains":
		return "domain"
	case "queries", "entities":
		return strings.TrimSuffix(folder, "ies") + "y"
	}
	return ""
}

// resource gives nil unless the file lies where a catalog keeps a resource: KIND/NAME/index.mdx or
// KIND/NAME/versioned/VERSION/index.mdx, at any depth, or teams/NAME.mdx or users/NAME.mdx.
func (f frontMatter) resource(file string) *Resource {
	r := &Resource{
		ID: f.ID, Version: f.Version, Summary: strings.TrimSpace(f.Summary), Owners: ids(f.Owners), Members: ids(f.Members),
		Sends: f.Sends, Receives: f.Receives, Services: f.Services, Domains: f.Domains,
	}
	folders := strings.Split(path.Dir(file), "/")
	isIndex := strings.HasPrefix(path.Base(file), "index.")
	if isIndex {
		folders = folders[:len(folders)-1]
	}
	for _, folder := range slices.Backward(folders) {
		r.Superseded = r.Superseded || folder == "versioned"
		r.Kind = cmp.Or(r.Kind, kindIn(folder))
	}
	if r.ID == "" || r.Kind == "" || !isIndex && r.Kind != "team" && r.Kind != "user" {
		return nil
	}
	return r
}

// prose says in words what the front matter holds, so that a search finds it. r may be nil.
func (f frontMatter) prose(r *Resource) string {
	lines := []string{strings.TrimSpace(cmp.Or(f.Summary, f.Description))}
	say := func(what string, names []string) {
		if len(names) > 0 {
			lines = append(lines, what+": "+strings.Join(names, ", "))
		}
	}
	if r != nil {
		say(strings.ToUpper(r.Kind[:1])+r.Kind[1:], []string{strings.TrimSpace(r.ID + " " + r.Version)})
	}
	say("Owners (owned by)", ids(f.Owners))
	say("Members", ids(f.Members))
	say("Sends (publishes)", ids(f.Sends))
	say("Receives (consumes)", ids(f.Receives))
	say("Services", ids(f.Services))
	say("Subdomains", ids(f.Domains))
	say("Tags", f.Tags)
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// A catalog is the resources among a caller's documents, by id. Each id's latest version comes first.
type catalog map[string][]Document

func newCatalog(documents []Document) catalog {
	c := catalog{}
	for _, d := range documents {
		if d.Resource != nil {
			c[d.Resource.ID] = append(c[d.Resource.ID], d)
		}
	}
	for _, versions := range c {
		slices.SortStableFunc(versions, func(a, b Document) int { return newerFirst(a.Resource, b.Resource) })
	}
	return c
}

func newerFirst(a, b *Resource) int {
	if a.Superseded != b.Superseded {
		if a.Superseded {
			return 1
		}
		return -1
	}
	first, errA := semver.NewVersion(a.Version)
	second, errB := semver.NewVersion(b.Version)
	if errA != nil || errB != nil {
		return strings.Compare(b.Version, a.Version)
	}
	return second.Compare(first)
}

// accepts says whether a version, which may be the latest, is one that the reference means.
func (r Reference) accepts(version string, latest bool) bool {
	if r.Version == "" || r.Version == "latest" {
		return latest
	}
	wanted, errRange := semver.NewConstraint(r.Version)
	actual, errVersion := semver.NewVersion(version)
	return r.Version == version || errRange == nil && errVersion == nil && wanted.Check(actual)
}

// versions gives those of one resource, the latest first. A domain and a service may share an id.
func (c catalog) versions(kind, id string) []Document {
	return slices.DeleteFunc(slices.Clone(c[id]), func(d Document) bool { return d.Resource.Kind != kind })
}

func versionNames(versions []Document) (names []string) {
	for _, d := range versions {
		if d.Resource.Version != "" {
			names = append(names, d.Resource.Version)
		}
	}
	return names
}

// A Link is a resource that refers to another.
type Link struct {
	Reference
	// Uses is the version of the other that it names, when that is not the one described.
	Uses string `json:"usesVersion,omitempty"`
}

// Relations are what the rest of a catalog says about a resource.
type Relations struct {
	Versions   []string `json:"versions,omitempty"`
	SentBy     []Link   `json:"sentBy,omitempty"`
	ReceivedBy []Link   `json:"receivedBy,omitempty"`
	InDomains  []Link   `json:"inDomains,omitempty"`
	Owns       []string `json:"owns,omitempty"`
}

// relate draws on the current version of every other resource.
func (c catalog) relate(r *Resource) (relations Relations) {
	versions := c.versions(r.Kind, r.ID)
	relations.Versions = versionNames(versions)
	latest := len(versions) > 0 && versions[0].Resource.Version == r.Version
	link := func(links *[]Link, from *Resource, references []Reference) {
		references = slices.DeleteFunc(slices.Clone(references), func(to Reference) bool { return to.ID != r.ID })
		if len(references) == 0 {
			return
		}
		next := Link{Reference: Reference{from.ID, from.Version}}
		if !slices.ContainsFunc(references, func(to Reference) bool { return to.accepts(r.Version, latest) }) {
			next.Uses = cmp.Or(references[0].Version, "latest")
		}
		*links = append(*links, next)
		slices.SortFunc(*links, func(a, b Link) int { return strings.Compare(a.ID, b.ID) })
	}
	for _, documents := range c {
		for _, d := range documents {
			switch other := d.Resource; {
			case other.Superseded:
			case isMessage(r.Kind):
				link(&relations.SentBy, other, other.Sends)
				link(&relations.ReceivedBy, other, other.Receives)
			case r.Kind == "service":
				link(&relations.InDomains, other, other.Services)
			case r.Kind == "domain":
				link(&relations.InDomains, other, other.Domains)
			case (r.Kind == "team" || r.Kind == "user") && slices.Contains(other.Owners, r.ID):
				relations.Owns = append(relations.Owns, other.ID)
			}
		}
	}
	slices.Sort(relations.Owns)
	return relations
}

func isMessage(kind string) bool { return kind == "event" || kind == "command" || kind == "query" }
