package chat_test

import (
	"context"
	"sync"
	"testing"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/assistant/llm/llmtest"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/tool"
)

func TestATenantsTurnsAreBounded(t *testing.T) {
	f := setUp(t, llmtest.Models()[0], storetest.SQLite(t))
	// A turn that is let go may reach the model before its own context has heard of the end.
	f.model.Respond(func(llmtest.Request) llmtest.Answer { return llmtest.Answer{Text: "Late."} })
	control, err := access.New(t.Context(), f.db, access.Options{})
	storetest.Must(t, err)
	defer control.Close()
	_, err = control.CreateTenant(tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, Role: tool.RoleOperator}), "acme")
	storetest.Must(t, err)

	ctx, stop := context.WithCancel(t.Context())
	var turns sync.WaitGroup
	defer turns.Wait()
	defer stop()
	// hold starts a turn that goes no further than its first event until ctx ends.
	hold := func(ctx context.Context, tenant string) error {
		outcome := make(chan error, 2)
		turns.Go(func() {
			outcome <- f.Turn(tool.WithCaller(ctx, tool.Caller{Tenant: tenant, User: "alpha"}), chat.Input{Text: "Go."}, func(event chat.Event) {
				if event.Kind == chat.Started {
					outcome <- nil
					<-ctx.Done()
				}
			})
		})
		return <-outcome
	}
	for range chat.MaxTurns {
		storetest.Must(t, hold(ctx, "acme"))
	}
	if err := hold(ctx, "acme"); err == nil || tool.AsError(err).Code != tool.RateLimited {
		t.Fatalf("a turn past the bound gave %v", err)
	}
	storetest.Must(t, hold(ctx, tool.DefaultTenant))

	stop()
	turns.Wait()
	again, stopAgain := context.WithCancel(t.Context())
	defer stopAgain()
	storetest.Must(t, hold(again, "acme"))
}
