package upload_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/build/cache"
	"github.com/toolrack/toolrack/internal/sandbox/workers"
	"github.com/toolrack/toolrack/internal/source/upload"
)

func TestAPrivateRemoteNeedsTheOperator(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the private server was reached") }))
	defer web.Close()
	store, err := cache.Open()
	if err != nil {
		t.Fatal(err)
	}
	host := upload.NewHost(upload.Options{Cache: store, Workers: workers.NewBudget(workers.Limits{}), Log: slog.New(slog.DiscardHandler)})
	defer host.Close()
	for _, address := range []string{web.URL, strings.Replace(web.URL, "127.0.0.1", "localhost", 1)} {
		checked, err := host.Check(t.Context(), upload.Files{"toolrack.toml": fmt.Appendf(nil, "servers.inner.url = %q", address)})
		if err == nil {
			err = host.AskRemotes(t.Context(), checked, nil)
		}
		if err == nil || !strings.Contains(err.Error(), "has not allowed it for uploads") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
