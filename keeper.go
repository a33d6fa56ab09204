package toolrack

import (
	"context"

	"github.com/toolrack/toolrack/internal/source/personal"
	"github.com/toolrack/toolrack/tool"
)

// A laterKeeper is the keeper of people's credentials for the project, which loads while the database opens.
type laterKeeper struct{ rack *Rack }

func (k laterKeeper) Value(ctx context.Context, caller tool.Caller, need tool.Credential) (string, error) {
	if keeper := k.rack.opened().Connections; keeper != nil {
		return keeper.Value(ctx, caller, need)
	}
	return "", personal.NotKept(need)
}

func (k laterKeeper) Renew(ctx context.Context, caller tool.Caller, need tool.Credential, refused string) (string, error) {
	if keeper := k.rack.opened().Connections; keeper != nil {
		return keeper.Renew(ctx, caller, need, refused)
	}
	return "", personal.NotKept(need)
}
