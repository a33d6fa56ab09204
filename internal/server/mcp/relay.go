package mcp

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/tool"
)

const relayBacklog = 256

// A relay carries a call's progress and logs to its client, so that a slow client never holds up a tool.
// A notification that cannot be delivered is no reason to fail the call.
type relay struct {
	mu       sync.Mutex
	queue    chan func() // made at the first notification, since most calls have none
	sender   sync.WaitGroup
	finished bool
	// done is the latest progress, once there has been any.
	done *float64
}

// enqueue drops a notification when the client is far behind. r.mu is held.
func (r *relay) enqueue(send func()) {
	if r.finished {
		return
	}
	if r.queue == nil {
		r.queue = make(chan func(), relayBacklog)
		r.sender.Go(func() {
			for send := range r.queue {
				send()
			}
		})
	}
	select {
	case r.queue <- send:
	default:
	}
}

func (r *relay) progress(ctx context.Context, session *mcp.ServerSession, token any) func(tool.Progress) {
	return func(update tool.Progress) {
		r.mu.Lock()
		defer r.mu.Unlock()
		// The protocol demands that progress grows with each notification.
		if r.done != nil && update.Done <= *r.done {
			return
		}
		r.done = &update.Done
		r.enqueue(func() {
			_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: update.Done, Total: update.Total, Message: update.Message,
			})
		})
	}
}

//nolint:staticcheck // The newest revision deprecates logging, and clients still ask for it.
func (r *relay) logs(ctx context.Context, session *mcp.ServerSession, logger string, old *oldClient) func(tool.Log) {
	return func(entry tool.Log) {
		params := &mcp.LoggingMessageParams{Logger: logger, Level: mcp.LoggingLevel(entry.Level), Data: entry.Text}
		r.mu.Lock()
		defer r.mu.Unlock()
		if old == nil {
			r.enqueue(func() { _ = session.Log(ctx, params) })
		} else if old.wants(entry.Level) {
			r.enqueue(func() { _ = old.send("", "notifications/message", params) })
		}
	}
}

// finish sends what is queued, since nothing may follow the call's result.
func (r *relay) finish() {
	r.mu.Lock()
	r.finished = true
	if r.queue != nil {
		close(r.queue)
	}
	r.mu.Unlock()
	r.sender.Wait()
}
