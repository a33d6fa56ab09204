package browser

import (
	"net/http/httptest"
	"testing"

	"github.com/oauth2-proxy/mockoidc"
)

// startProvider returns an identity provider, and the flags with which its groups become roles.
// At each visit it signs in the next user of its queue.
func startProvider(t *testing.T) (*mockoidc.MockOIDC, []string) {
	provider, err := mockoidc.NewServer(nil)
	must(t, err)
	must(t, provider.Start(httptest.NewUnstartedServer(nil).Listener, nil))
	t.Cleanup(func() { _ = provider.Server.Close() })
	return provider, []string{
		"--oidc-issuer", provider.Issuer(), "--oidc-audience=" + provider.ClientID, "--oidc-role-claim=groups", "--oidc-scope=groups",
		"--oidc-client-id=" + provider.ClientID, "--oidc-client-secret=" + provider.ClientSecret,
	}
}

func person(name string, groups ...string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: name, Groups: groups}
}

func TestSingleSignOnAndSigningOut(t *testing.T) {
	provider, flags := startProvider(t)
	v := start(t, flags...)

	provider.QueueUser(person("guest", "visitors"))
	v.open("/console/calls")
	v.inspect("signin-provider")
	v.click("#provider")
	v.see("#failure", "no role")
	v.click("#failure a")
	v.see("h1", "Sign in")

	provider.QueueUser(person("dev", "developer"))
	v.open("/console/tools/service_health?q=a&b=c")
	v.click("#provider")
	v.see(".who", "dev")
	v.until(`location.pathname + location.search === '/console/tools/service_health?q=a&b=c' && document.cookie === ''`)
	v.see("#sections", "Review")
	v.lacks(`a[href^="/console/settings"]`)
	v.fill("arg.service", "OrderService\r")
	v.see("#outcome dd", "degraded")
	v.answers("GET /v1/calls", "", `"user":"dev"`)

	// The provider would sign the person in again unasked, so signing out must not lead there.
	v.signOut()
	v.travel(-1)
	v.see("h1", "Sign in")
	v.lacks(".who")

	provider.QueueUser(person("first", "caller"))
	v.open("/console/calls")
	v.click("#provider")
	v.see(".who", "first")
	v.see("main", "Your calls")
	v.lacks(`#log td a, a[href="/console/review"]`)
}
