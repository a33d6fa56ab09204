package personal

import (
	"context"
	"slices"

	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/tool"
)

// afterRefusals renews the values that got a 401 while a tool ran, and tells its caller what came of that.
// The tool may have done other things already, so its outcome stands and it is not run again.
func (n Needs) afterRefusals(ctx context.Context, own *guard.Own, refusals *guard.Refusals, result tool.Result, err error) (tool.Result, error) {
	caller := tool.CallerFrom(ctx)
	var notices []string
	for _, credential := range n.credentials {
		if !refusals.Has(credential.Name) || n.fromEnv(caller, credential) != "" {
			continue
		}
		notice := "your " + credential.Name + " was refused, and has been renewed for the next call"
		if _, err := n.keeper.Renew(ctx, caller, credential, own.Values[credential.Name]); err != nil {
			notice = tool.AsError(err).Message
		}
		notices = append(notices, notice)
	}
	switch {
	case notices == nil:
	case err == nil:
		result.Notices = slices.Concat(result.Notices, notices)
	default:
		failure := *tool.AsError(err)
		failure.Notices, err = slices.Concat(failure.Notices, notices), &failure
	}
	return result, err
}
