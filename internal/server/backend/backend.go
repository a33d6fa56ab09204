// Package backend names the services that every interface of the server calls.
package backend

import (
	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/data/items"
	"github.com/toolrack/toolrack/internal/data/knowledge"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/server/oauth"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/source/toolset"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/approvals"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/internal/team/connections"
	"github.com/toolrack/toolrack/internal/team/durable"
	"github.com/toolrack/toolrack/internal/team/replica"
	"github.com/toolrack/toolrack/internal/team/secrets"
)

// Loaded tells how the project's latest load went.
type Loaded interface {
	Problems() []diag.Problem
	Engines() []toolset.Choice
}

// Services are the parts of an open rack. Without a database, all but Core and Loaded are nil.
type Services struct {
	Core      *core.Core
	Loaded    Loaded
	DB        *store.DB
	Access    *access.Control
	OAuth     *oauth.Server
	Audit     *audit.Log
	Registry  *registry.Registry
	Secrets   *secrets.Vault
	Knowledge *knowledge.Library
	Items     *items.Store
	Assistant *chat.Assistant
	Durable   *durable.Calls
	Replica   *replica.State
	Approvals *approvals.Inbox
	// Connections are each person's own credentials.
	Connections *connections.Keeper
}
