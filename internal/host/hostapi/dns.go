package hostapi

import (
	"cmp"
	"errors"
	"net"
	"strings"
)

type lookupArgs struct {
	Name string
	// Family is 4, 6, or 0 for both.
	Family int
}

func lookupName(s *Scope, args lookupArgs, _ []byte) (reply, error) {
	addresses, err := addressesOf(s, args.Name, cmp.Or(map[int]string{4: "ip4", 6: "ip6"}[args.Family], "ip"))
	return reply{value: addresses}, networkError(err)
}

func addressesOf(s *Scope, name, network string) (texts []string, err error) {
	endpoint, err := s.guard.CheckName(name)
	if err != nil {
		return nil, err
	}
	addresses, err := net.DefaultResolver.LookupNetIP(s.ctx, network, name)
	if _, otherFamily := errors.AsType[*net.AddrError](err); otherFamily {
		return nil, &net.DNSError{Name: name, IsNotFound: true}
	}
	for _, address := range addresses {
		// A wildcard is not a way to map the private network.
		if err := s.guard.CheckAddress(endpoint, address); err != nil {
			return nil, err
		}
		texts = append(texts, address.Unmap().String())
	}
	return texts, err
}

type resolveArgs struct {
	Name string
	// Type is spelled as in the name of Node's function: A, Aaaa, Cname, Mx, Ns, Srv or Txt.
	Type string
}

func resolveName(s *Scope, args resolveArgs, _ []byte) (reply, error) {
	if _, err := s.guard.CheckName(args.Name); err != nil {
		return reply{}, err
	}
	// The final dot keeps the machine's search domains from being added to the name that was granted.
	records, err := recordsOf(s, strings.TrimSuffix(args.Name, ".")+".", args.Type)
	failure, failed := errors.AsType[*net.DNSError](err)
	var code string
	switch {
	case err == nil && len(records) == 0:
		code = "ENODATA"
	case !failed:
		return reply{value: records}, err
	case failure.IsNotFound:
		code = "ENOTFOUND"
	case failure.IsTimeout:
		code = "ETIMEOUT"
	default:
		code = "ESERVFAIL"
	}
	call := "query" + args.Type
	return reply{}, &Error{Code: code, Syscall: call, Hostname: args.Name, Message: call + " " + code + " " + args.Name}
}

// recordsOf gives each record the shape that it has in Node.
func recordsOf(s *Scope, name, kind string) ([]any, error) {
	resolver := net.DefaultResolver
	host := func(rooted string) string { return s.guard.ConcealString(strings.TrimSuffix(rooted, ".")) }
	switch kind {
	case "A", "Aaaa":
		found, err := addressesOf(s, name, map[string]string{"A": "ip4", "Aaaa": "ip6"}[kind])
		return shaped(found, func(address string) any { return address }), err
	case "Cname":
		found, err := resolver.LookupCNAME(s.ctx, name)
		if strings.EqualFold(found, name) {
			return nil, err
		}
		return []any{host(found)}, err
	case "Mx":
		found, err := resolver.LookupMX(s.ctx, name)
		return shaped(found, func(r *net.MX) any { return map[string]any{"exchange": host(r.Host), "priority": r.Pref} }), err
	case "Ns":
		found, err := resolver.LookupNS(s.ctx, name)
		return shaped(found, func(r *net.NS) any { return host(r.Host) }), err
	case "Srv":
		_, found, err := resolver.LookupSRV(s.ctx, "", "", name)
		return shaped(found, func(r *net.SRV) any {
			return map[string]any{"name": host(r.Target), "port": r.Port, "priority": r.Priority, "weight": r.Weight}
		}), err
	case "Txt":
		found, err := resolver.LookupTXT(s.ctx, name)
		return shaped(found, func(text string) any { return []string{s.guard.ConcealString(text)} }), err
	}
	return nil, invalid("ERR_INVALID_ARG_VALUE", "%.16q is not a type of record that can be asked for", kind)
}

func shaped[T any](records []T, shape func(T) any) (all []any) {
	for _, record := range records {
		all = append(all, shape(record))
	}
	return all
}
