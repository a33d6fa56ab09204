package hostapi

import (
	"cmp"
	"encoding/json"
	"errors"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// WouldDeny returns the denial that a request to a host, a database or a collection would meet, or nil. It does no I/O,
// so it knows nothing of redirects, of what a statement does, or of a collection that is named by its id.
func (r Request) WouldDeny(g *guard.Guard) (denial *guard.Denial) {
	if check := Lookup(r.Op).check; check != nil {
		denial, _ = errors.AsType[*guard.Denial](check(g, r))
	}
	return denial
}

func checkConnect(g *guard.Guard, r Request) error {
	args := argsOf[connectArgs](r.Args)
	return g.CheckHost(guard.NewEndpoint(args.Host, int(args.Port)))
}

func checkDatabase(g *guard.Guard, r Request) error {
	_, err := g.Database(argsOf[sqlArgs](r.Args).Database)
	return err
}

func checkItems(g *guard.Guard, r Request) error {
	type write struct {
		Collection string
		Changes    []json.RawMessage
	}
	if args := argsOf[write](r.Body); args.Collection != "" && len(args.Changes) > 0 {
		return g.CheckItems(args.Collection)
	}
	return nil
}

func argsOf[T any](text []byte) (args T) {
	_ = json.Unmarshal(text, &args) // What is malformed fails for that, and not for a grant.
	return args
}

func checkSend(g *guard.Guard, r Request) error {
	args := argsOf[sendArgs](r.Args)
	// A secret that is a URL does not parse, since the tool holds its placeholder.
	address, err := whatwg.Parse(args.URL)
	if err != nil || address.Hostname() == "" {
		return err
	}
	swap := guard.Swap{Guard: g, To: endpointOf(address), Dry: true}
	_, _, err = swap.Target(address.Pathname(), address.Query())
	for i := 0; i+1 < len(args.Headers) && err == nil; i += 2 {
		_, err = swap.Header(args.Headers[i], args.Headers[i+1])
	}
	if err == nil {
		_, err = swap.Body(r.Body, args.Type)
	}
	return cmp.Or(g.CheckHost(swap.To), err)
}
