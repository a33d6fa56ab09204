package approvals

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/host/guard"
	"github.com/toolrack/toolrack/internal/host/hostapi"
	"github.com/toolrack/toolrack/tool"
)

const (
	// WebhookSecret is the tenant's secret that holds the webhook's address. Whoever knows that can post to it, so it is kept as one.
	WebhookSecret = "APPROVAL_WEBHOOK_URL"

	mostAddressBytes = 2000
	// mostSending bounds a tenant's announcements that are under way.
	mostSending = 50
	postTimeout = 10 * time.Second
)

// retryPauses are the waits before each further attempt.
var retryPauses = []time.Duration{time.Second, 10 * time.Second, time.Minute}

// A SecretStore changes the secrets of a manager's tenant.
type SecretStore interface {
	PutSecret(ctx context.Context, name, value string, hosts []string) error
	DeleteSecret(ctx context.Context, name string) error
}

// An announcement is what a webhook is sent. It has nothing of the input, since more people may read it than may approve.
type announcement struct {
	Event string `json:"event"`
	// Text is what a chat service shows.
	Text    string    `json:"text"`
	Tenant  string    `json:"tenant"`
	ID      string    `json:"id,omitempty"`
	Tool    string    `json:"tool,omitempty"`
	User    string    `json:"user,omitempty"`
	URL     string    `json:"url,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// SetWebhook has each new request for a manager announced at an address.
func (in *Inbox) SetWebhook(ctx context.Context, address string) error {
	hook, err := in.webhookAt(address)
	if err != nil {
		return err
	}
	return in.options.Store.PutSecret(ctx, WebhookSecret, address, []string{hook.host})
}

// DeleteWebhook ends the announcements.
func (in *Inbox) DeleteWebhook(ctx context.Context) error {
	return in.options.Store.DeleteSecret(ctx, WebhookSecret)
}

// TestWebhook sends one message, and says why it did not arrive.
func (in *Inbox) TestWebhook(ctx context.Context) error {
	caller := tool.CallerFrom(ctx)
	if err := caller.Require(tool.RoleManager, "test the webhook"); err != nil {
		return err
	}
	hook, err := in.webhookOf(ctx, caller.Tenant)
	if err != nil {
		return err
	} else if hook == nil {
		return tool.Errorf(tool.NotFound, "%s has no webhook. Set one first", caller.Tenant)
	}
	if _, err := hook.post(ctx, announcement{Event: "approval.test", Tenant: caller.Tenant, Text: "toolrack will announce requests for approval here."}); err != nil {
		return tool.Errorf(tool.ToolError, "the message did not arrive: %v", err)
	}
	return nil
}

// announce tells the tenant's webhook of a request, in the background. The request waits in the inbox whatever comes of that.
func (in *Inbox) announce(tenant string, r Request) {
	message := announcement{Event: "approval.requested", Tenant: tenant, ID: r.ID, Tool: r.Tool, User: r.User, Expires: r.Expires}
	// Chat services read markup between angle brackets.
	message.Text = fmt.Sprintf("%s asks for approval to run %s.", strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(r.User), r.Tool)
	// The address that a request came to is its caller's to choose, so managers are never sent there.
	if base := in.options.PublicURL; base != "" {
		message.URL = base + r.Page()
		message.Text += " " + message.URL
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.sending == nil || in.sending[tenant] >= mostSending {
		in.options.Log.Warn("a request for approval was not announced, since too many others wait for the webhook", "tenant", tenant, "request", r.ID)
		return
	}
	in.sending[tenant]++
	in.announcing.Go(func() {
		if err := in.deliver(message); err != nil {
			in.options.Log.Warn("a request for approval could not be announced", "tenant", tenant, "request", r.ID, "error", err)
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		if in.sending != nil {
			in.sending[tenant]--
		}
	})
}

func (in *Inbox) deliver(message announcement) error {
	hook, err := in.webhookOf(in.living, message.Tenant)
	if hook == nil {
		return err
	}
	for attempt := 0; ; attempt++ {
		passing, err := hook.post(in.living, message)
		if !passing || attempt == len(retryPauses) || !in.pause(retryPauses[attempt]) {
			return err
		}
	}
}

// A webhook is an address, which is reached as an upload's host would be.
type webhook struct {
	address, host string
	transport     hostapi.OneHost
}

// webhookOf gives nil for a tenant that has none.
func (in *Inbox) webhookOf(ctx context.Context, tenant string) (*webhook, error) {
	stored, err := in.options.Secrets.Reveal(ctx, tenant, func(name string) bool { return name == WebhookSecret })
	if len(stored) == 0 {
		return nil, err
	}
	return in.webhookAt(stored[WebhookSecret].Value)
}

// webhookAt checks an address without any I/O. Where a name leads is checked at each connection.
func (in *Inbox) webhookAt(address string) (*webhook, error) {
	malformed := tool.Errorf(tool.InvalidInput, "url: expected an address such as https://hooks.example.com/…, of at most %d bytes and with no user name", mostAddressBytes)
	parsed, err := url.Parse(address)
	if err != nil || len(address) > mostAddressBytes || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.User != nil || strings.Contains(parsed.Host, "*") {
		return nil, malformed
	}
	host, err := config.ParseGrant("net", parsed.Host)
	if err != nil {
		return nil, malformed
	}
	transport := hostapi.OneHost{PrivateHosts: in.options.PrivateHosts}
	err = transport.Check(address)
	if denial, denied := errors.AsType[*guard.Denial](err); denied {
		return nil, tool.Errorf(tool.Denied, "%s", denial.Message("the webhook"))
	} else if err != nil {
		return nil, malformed
	}
	return &webhook{address, host, transport}, nil
}

// post follows a redirect only within the host. passing says that a failure is worth another attempt. No error has more of the address than its host.
func (w *webhook) post(ctx context.Context, message announcement) (passing bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	body, _ := json.Marshal(message) // It has only text and a time.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.address, bytes.NewReader(body))
	if err != nil {
		return false, errors.New("its address is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := w.transport.RoundTrip(request)
	if denial, denied := errors.AsType[*guard.Denial](err); denied {
		return false, errors.New(denial.Message("the webhook"))
	} else if err != nil {
		return true, fmt.Errorf("%s could not be reached: %w", w.host, err)
	}
	defer response.Body.Close()
	if status := response.StatusCode; status/100 != 2 {
		return status >= 500 || status == http.StatusTooManyRequests, fmt.Errorf("%s answered %d %s", w.host, status, http.StatusText(status))
	} else if response.Request.Method != http.MethodPost {
		return false, fmt.Errorf("%s redirected it, which drops the message. Set the address that it leads to", w.host)
	}
	return false, nil
}
