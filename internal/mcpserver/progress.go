package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/tool"
)

const progressBacklog = 64

// A progressRelay carries a call's progress to its client, so that a slow client never holds up a tool.
type progressRelay struct {
	updates        chan tool.Progress
	ended, drained chan struct{}
}

func relayProgress(ctx context.Context, session *mcp.ServerSession, token any) *progressRelay {
	r := &progressRelay{
		updates: make(chan tool.Progress, progressBacklog),
		ended:   make(chan struct{}),
		drained: make(chan struct{}),
	}
	send := func(update tool.Progress) {
		// Progress that cannot be delivered is no reason to fail the call.
		_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: token, Progress: update.Done, Total: update.Total, Message: update.Message,
		})
	}
	go func() {
		defer close(r.drained)
		for {
			select {
			case update := <-r.updates:
				send(update)
			case <-r.ended:
				for range len(r.updates) {
					send(<-r.updates)
				}
				return
			}
		}
	}()
	return r
}

// report queues an update, or drops it when the client is far behind.
func (r *progressRelay) report(update tool.Progress) {
	select {
	case r.updates <- update:
	default:
	}
}

// finish sends what is queued, since no progress may follow the call's result.
func (r *progressRelay) finish() {
	close(r.ended)
	<-r.drained
}
