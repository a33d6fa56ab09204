package hostapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"github.com/toolrack/toolrack/internal/host/guard"
)

// Foresee returns the denial that a request to a host, a database or a collection would meet, or nil. It does no I/O,
// so it knows nothing of redirects, of what a statement does, or of a collection that is named by its id.
func (r Request) Foresee(g *guard.Guard) *guard.Denial {
	var err error
	switch {
	case r.Op == "http.send":
		err = foreseeSend(g, argsOf[sendArgs](r.Args), r.Body)
	case r.Op == "socket.connect":
		args := argsOf[connectArgs](r.Args)
		err = g.CheckHost(guard.NewEndpoint(args.Host, int(args.Port)))
	case strings.HasPrefix(r.Op, "sql."):
		_, err = g.Database(argsOf[sqlArgs](r.Args).Database)
	case r.Op == "items.call":
		type write struct {
			Collection string
			Changes    []json.RawMessage
		}
		if args := argsOf[write](r.Body); args.Collection != "" && len(args.Changes) > 0 {
			err = g.CheckItems(args.Collection)
		}
	}
	denial, _ := errors.AsType[*guard.Denial](err)
	return denial
}

func argsOf[T any](text []byte) (args T) {
	_ = json.Unmarshal(text, &args) // What is malformed fails for that, and not for a grant.
	return args
}

func foreseeSend(g *guard.Guard, args sendArgs, body []byte) error {
	// A secret that is a URL does not parse, since the tool holds its placeholder.
	address, err := whatwg.Parse(args.URL)
	if err != nil || address.Hostname() == "" {
		return err
	}
	swap := guard.Swap{Guard: g, To: endpointOf(address)}
	_, _, err = swap.Target(address.Pathname(), address.Query())
	for i := 0; i+1 < len(args.Headers) && err == nil; i += 2 {
		_, err = swap.Header(args.Headers[i], args.Headers[i+1])
	}
	if err == nil {
		_, err = swap.Body(body, args.Type)
	}
	return cmp.Or(g.CheckHost(swap.To), err)
}
