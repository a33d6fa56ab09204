package guard

// CheckName returns a [Denial] unless a grant covers a name on some port: a query carries the name to whoever
// serves its domain. The addresses in the answer are to be checked against the endpoint that it returns.
func (g *Guard) CheckName(name string) (Endpoint, error) {
	e := NewEndpoint(name, 0)
	for _, p := range g.hosts {
		onPort := NewEndpoint(name, p.port)
		if p.names(onPort) {
			if !e.address.IsValid() && isInternalName(e.host) && !g.options.Upload.trusts(onPort) {
				return onPort, denyPrivate(e)
			}
			return onPort, g.CheckHost(onPort)
		}
		if p.matches(onPort) {
			e = onPort
		}
	}
	if err := g.CheckHost(e); err != nil {
		return e, err
	}
	if !e.address.IsValid() && isInternalName(e.host) {
		return e, g.denyHost(e, e, privateHint)
	}
	return e, nil
}
