package connections

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/tool"
)

// MaxValueBytes is the longest value.
const MaxValueBytes = 16 << 10

// The states of a [Connection].
const (
	Missing   = "missing"
	Connected = "connected"
	Ended     = "ended"
)

// A Connection is a credential that a person's tools need, or one that they gave and no tool needs any more.
type Connection struct {
	ID    string   `json:"id"`
	Name  string   `json:"name"`
	State string   `json:"state" enum:"missing,connected,ended" doc:"An account's connection has ended when it has expired or been revoked."`
	Hosts []string `json:"hosts" doc:"All that the value is sent to."`
	Body  bool     `json:"body,omitempty" doc:"Tools may put the value into the body of a request."`
	// Toolsets has the empty name for the project's own.
	Toolsets  []string  `json:"toolsets" nullable:"false" doc:"Those that need it. The project's own has the empty name."`
	Server    string    `json:"server,omitempty" doc:"The remote MCP server that asks for a sign-in."`
	Authorize string    `json:"authorize,omitempty" doc:"Where the person signs in to connect an account."`
	Token     string    `json:"token,omitempty" doc:"Where an account's tokens are obtained and refreshed."`
	Scopes    []string  `json:"scopes,omitempty"`
	Account   bool      `json:"account,omitempty" doc:"The value comes from a connected account, and was not pasted."`
	Given     time.Time `json:"given,omitzero" required:"false"`
	URL       string    `json:"url" doc:"The page that connects it."`
	// Elsewhere are the hosts for which the person has a value of the same name, if they have none for these.
	Elsewhere []string `json:"-"`

	row *row
}

// List returns the connections of the context's caller, sorted by name.
func (k *Keeper) List(ctx context.Context) ([]Connection, error) {
	who := ownerOf(tool.CallerFrom(ctx))
	rows, err := who.rows(ctx, k.options.DB)
	if err != nil {
		return nil, err
	}
	list := []Connection{}
	add := func(to destination, held *row, toolsets []string) {
		c := Connection{
			ID: to.id(), Name: to.Name, State: Missing, Hosts: to.Hosts, Body: to.Body, Toolsets: toolsets, Server: to.Server,
			Authorize: to.Authorize, Token: to.Token, Scopes: to.Scopes, URL: k.link(ctx, who, to), row: held,
		}
		if held == nil {
			c.Elsewhere = hostsGivenFor(rows, to.Name)
		} else if c.State, c.Account, c.Given = Connected, held.account, held.given; held.ended() {
			c.State = Ended
		}
		list = append(list, c)
	}
	for _, need := range k.options.Needs(ctx) {
		add(destinationOf(need.Credential), serving(rows, need.Credential), need.Toolsets)
	}
	// A value that may go further than any tool now sends it is listed too, since a later tool could.
	for i := range rows {
		if r := &rows[i]; !slices.ContainsFunc(list, func(c Connection) bool { return c.ID == r.id() }) {
			add(r.destination, r, []string{})
		}
	}
	slices.SortStableFunc(list, func(a, b Connection) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

func hostsGivenFor(rows []row, name string) (hosts []string) {
	for _, r := range rows {
		if r.Name == name {
			hosts = append(hosts, r.Hosts...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Get returns one of what [Keeper.List] does.
func (k *Keeper) Get(ctx context.Context, id string) (Connection, error) {
	list, err := k.List(ctx)
	if err != nil {
		return Connection{}, err
	}
	if at := slices.IndexFunc(list, func(c Connection) bool { return c.ID == id }); at >= 0 {
		return list[at], nil
	}
	return Connection{}, notAsked()
}

func (k *Keeper) need(ctx context.Context, id string) (tool.Credential, error) {
	for _, need := range k.options.Needs(ctx) {
		if destinationOf(need.Credential).id() == id {
			return need.Credential, nil
		}
	}
	return tool.Credential{}, notAsked()
}

func notAsked() error {
	return tool.Errorf(tool.NotFound, "None of your tools asks for this connection now. The tool may have changed: call it again for a new link.")
}

// Paste stores a value for the connection whose page the context's caller has seen.
func (k *Keeper) Paste(ctx context.Context, id, value string) error {
	need, err := k.need(ctx, id)
	if err != nil {
		return err
	}
	return k.paste(ctx, value, destinationOf(need))
}

// Put stores a value for the secret of that name which goes to exactly those hosts. They may be left out only
// where there is no doubt: all the caller's tools name the same ones, and no earlier value was given for others.
// A tool that puts it into a body gets it only if all for those hosts do.
func (k *Keeper) Put(ctx context.Context, name string, hosts []string, value string) error {
	needs := slices.DeleteFunc(k.options.Needs(ctx), func(n core.Need) bool { return n.Name != name })
	if len(needs) == 0 {
		return tool.Errorf(tool.NotFound, "none of your tools asks for a secret of your own named %.80q. GET /v1/me/secrets lists those that they do", name)
	}
	var err error
	if len(hosts) == 0 {
		hosts, err = k.undoubtedHosts(ctx, needs)
	} else {
		hosts, err = parseHosts(hosts)
	}
	if err != nil {
		return err
	}
	var destinations []destination
	for _, need := range needs {
		if slices.Equal(need.Hosts, hosts) {
			destinations = append(destinations, destinationOf(need.Credential))
		}
	}
	if destinations == nil {
		return tool.Errorf(tool.Conflict, "your tools send %s to %s, and not to the hosts that you named. Nothing was stored", name, choices(needs))
	}
	if slices.ContainsFunc(destinations, func(d destination) bool { return !d.Body }) {
		destinations = slices.DeleteFunc(destinations, func(d destination) bool { return d.Body })
	}
	return k.paste(ctx, value, destinations...)
}

func (k *Keeper) undoubtedHosts(ctx context.Context, needs []core.Need) ([]string, error) {
	const advice = `Nothing was stored. Name the hosts that this value is for in "hosts"`
	name, hosts := needs[0].Name, needs[0].Hosts
	if slices.ContainsFunc(needs, func(n core.Need) bool { return !slices.Equal(n.Hosts, hosts) }) {
		return nil, tool.Errorf(tool.Conflict, "your tools send %s to different hosts: %s. %s", name, choices(needs), advice)
	}
	who := ownerOf(tool.CallerFrom(ctx))
	rows, err := who.rows(ctx, k.options.DB)
	earlier := hostsGivenFor(rows, name)
	if earlier != nil && !holdsAll(earlier, hosts) {
		return nil, tool.Errorf(tool.Conflict, "you gave %s for [%s], and your tools now send it to %s. %s", name, strings.Join(earlier, ", "), choices(needs), advice)
	}
	if err != nil || earlier != nil || slices.ContainsFunc(needs, func(n core.Need) bool { return !n.Uploaded }) {
		return hosts, err
	}
	// A manager can change an upload's hosts just before a newcomer follows the instructions that everyone else did.
	given, err := store.All(ctx, k.options.DB, queries.Get("destinations"), func(d *destination) []any { return []any{store.JSON(d)} }, who.tenant)
	if slices.ContainsFunc(given, func(d destination) bool { return d.Name == name && !holdsAll(d.Hosts, hosts) }) {
		return nil, tool.Errorf(tool.Conflict, "your tools send %s to %s, and other people gave theirs for other hosts. %s", name, choices(needs), advice)
	}
	return hosts, err
}

func choices(needs []core.Need) string {
	var lists []string
	for _, need := range needs {
		lists = append(lists, "["+strings.Join(need.Hosts, ", ")+"]")
	}
	slices.Sort(lists)
	return strings.Join(slices.Compact(lists), " or ")
}

func parseHosts(hosts []string) (parsed []string, err error) {
	parsed = make([]string, len(hosts))
	for i, host := range hosts {
		if parsed[i], err = config.ParseGrant("net", host); err != nil {
			return nil, tool.Errorf(tool.InvalidInput, "hosts: %v", err)
		}
	}
	slices.Sort(parsed)
	return slices.Compact(parsed), nil
}

func (k *Keeper) paste(ctx context.Context, value string, destinations ...destination) error {
	if value = strings.TrimSpace(value); !usable(value) {
		return tool.Errorf(tool.InvalidInput, "value: expected one line of text, of up to %d KB", MaxValueBytes>>10)
	}
	return k.save(ctx, grant{Value: value}, destinations...)
}

// usable reports whether a value can go into a header.
func usable(value string) bool {
	return value != "" && len(value) <= MaxValueBytes && utf8.ValidString(value) && !strings.ContainsFunc(value, unicode.IsControl)
}

// Remove deletes the values behind those of the caller's connections that are chosen. It needs no key.
func (k *Keeper) Remove(ctx context.Context, chosen func(Connection) bool) error {
	list, err := k.List(ctx)
	list = slices.DeleteFunc(list, func(c Connection) bool { return c.row == nil || !chosen(c) })
	if len(list) == 0 {
		return err
	}
	return k.options.DB.Write(ctx, func(tx *store.Tx) error {
		for _, c := range list {
			deleted, err := tx.Exec(ctx, queries.Get("delete"), tool.CallerFrom(ctx).Tenant, c.row.key)
			if deleted > 0 {
				err = record(ctx, tx, "connection.delete", c.row.destination)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
