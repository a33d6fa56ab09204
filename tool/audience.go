package tool

// An Audience is the callers who see a tool. The zero Audience is everyone.
type Audience struct {
	// Tenant narrows it to the callers of one tenant.
	Tenant string
	// Agent narrows it further, to one agent. It needs Tenant, since each tenant names its own agents.
	Agent string
}
