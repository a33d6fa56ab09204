package registry_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/source/registry"
	"github.com/toolrack/toolrack/internal/source/upload"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/audit"
	"github.com/toolrack/toolrack/internal/testenv"
	"github.com/toolrack/toolrack/tool"
)

func (p *process) states(name string) string {
	p.t.Helper()
	toolset, err := p.Toolset(manager, name)
	storetest.Must(p.t, err)
	var states []string
	for _, v := range slices.Backward(toolset.Versions) {
		states = append(states, string(v.State))
	}
	return strings.Join(states, " ")
}

func TestTheLifeOfAToolset(t *testing.T) {
	both(t, func(t *testing.T, p *process) {
		p.submit(developer, "set", saying("greet", "one"))
		p.answers(caller, "greet", "not_found")
		p.expect(tool.Conflict, errOf(p.Rollback(manager, "set", 1)))
		p.expect("", errOf(p.Approve(manager, "set", 1, nil)))
		p.answers(caller, "greet", "one")

		p.submit(developer, "set", saying("greet", "two"))
		p.expect("", errOf(p.Reject(manager, "set", 2, "too curt")))
		p.expect(tool.Conflict, errOf(p.Approve(manager, "set", 2, nil)))
		p.expect(tool.Conflict, errOf(p.Rollback(manager, "set", 2)))
		if v, files, err := p.Source(developer, "set", 2); err != nil || v.Reason != "too curt" || !strings.Contains(string(files["tools/greet.js"]), "two") {
			t.Error(v, files, err)
		}
		p.expect(tool.InvalidInput, errOf(p.Submit(manager, "set", registry.Submission{Files: upload.Files{"tools/greet.js": []byte("= =")}})))

		for _, text := range []string{"three", "four", "five"} {
			p.submit(manager, "set", saying("greet", text))
			p.answers(caller, "greet", text)
		}
		p.expect(tool.Conflict, p.DeleteVersion(manager, "set", 5))
		p.expect("", p.DeleteVersion(manager, "set", 4))
		for _, text := range []string{"three", "one"} {
			p.expect("", errOf(p.Rollback(manager, "set", 0)))
			p.answers(caller, "greet", text)
		}
		p.expect(tool.Conflict, errOf(p.Rollback(manager, "set", 0)))
		p.expect("", errOf(p.Rollback(manager, "set", 5)))
		if got := p.states("set"); got != "retired rejected retired live" {
			t.Error(got)
		}

		p.expect("", errOf(p.SetDisabled(manager, "set", true)))
		p.answers(caller, "greet", "not_found")
		p.expect("", errOf(p.SetDisabled(manager, "set", false)))
		p.answers(caller, "greet", "five")
		p.expect("", p.DeleteToolset(manager, "set"))
		p.answers(caller, "greet", "not_found")
		p.submit(manager, "set", saying("greet", "anew"))
		p.answers(caller, "greet", "anew")

		log := audit.New(p.db, audit.Options{})
		defer log.Close()
		acts, _, err := log.Acts(manager, audit.Page{})
		storetest.Must(t, err)
		for _, action := range strings.Fields("version.submit version.approve version.reject version.delete toolset.rollback toolset.disable toolset.enable toolset.delete") {
			if !slices.ContainsFunc(acts, func(act audit.Act) bool { return act.Action == action && act.Target == "set" }) {
				t.Errorf("the log lacks %s", action)
			}
		}
	})
}

func TestASecondPerson(t *testing.T) {
	both(t, func(_ *testing.T, p *process) {
		p.expect("", p.access.SetSecondApprover(manager, "acme", true))
		p.submit(manager, "set", saying("greet", "one"))
		p.expect(tool.Denied, errOf(p.Approve(manager, "set", 1, nil)))
		p.expect(tool.Conflict, errOf(p.Rollback(manager, "set", 1)))
		p.lists(caller, "")
		p.expect("", errOf(p.Approve(as("acme", "max", tool.RoleManager), "set", 1, nil)))
		p.lists(caller, "greet")
	})
}

func TestATokenInAnothersNameIsNoSecondPerson(t *testing.T) {
	testenv.Long(t)
	both(t, func(t *testing.T, p *process) {
		issue := func(issuer context.Context, user string) (ctx context.Context, id string) {
			token, secret, err := p.access.CreateToken(issuer, access.Token{Tenant: "acme", User: user, Role: tool.RoleManager})
			storetest.Must(t, err)
			identity, err := p.access.Authenticate(t.Context(), secret)
			storetest.Must(t, err)
			return tool.WithCaller(t.Context(), identity.Caller), token.ID
		}
		lead, _ := issue(operator, "lead")
		independent, _ := issue(operator, "other")
		child, childID := issue(lead, "deputy")
		sibling, _ := issue(lead, "peer")
		grandchild, _ := issue(child, "junior")
		p.expect("", p.access.RevokeToken(lead, childID))
		p.expect("", p.access.SetSecondApprover(lead, "acme", true))

		related := []context.Context{lead, child, sibling, grandchild}
		for _, author := range related {
			number := p.submit(author, "set", saying("greet", tool.CallerFrom(author).User)).Number
			for _, approver := range related {
				p.expect(tool.Denied, errOf(p.Approve(approver, "set", number, nil)))
			}
			p.expect("", errOf(p.Approve(independent, "set", number, nil)))
		}
	})
}

func TestAnApprovalThatCodeDeclaresIsListedAndMissed(t *testing.T) {
	testenv.Long(t)
	both(t, func(t *testing.T, p *process) {
		// The line that mentions needsApproval never changes.
		asking := func(rule string) registry.Submission {
			return registry.Submission{Files: upload.Files{"tools/pay.ts": []byte("import { defineTool } from 'toolrack';\nconst rule = " + rule +
				";\nexport default defineTool({ description: 'Pays.', needsApproval: rule, execute: () => 'paid' });\n")}}
		}
		p.submit(manager, "set", asking("true"))
		if entry, err := p.core.Lookup(caller, "pay"); err != nil || !entry.AlwaysAsks() {
			t.Errorf("pay is not listed as needing approval: %v", err)
		}
		p.answers(caller, "pay", "approval_required")
		for rule, dropped := range map[string]bool{"!0": false, "false": true, "() => false": true} {
			changes := fmt.Sprintf("%+v", p.submit(developer, "set", asking(rule)).Changes)
			if strings.Contains(changes, "pay no longer needs approval") != dropped {
				t.Errorf("with the rule %s: %s", rule, changes)
			}
		}
	})
}

func TestReviewShowsWhatAToolTellsClients(t *testing.T) {
	testenv.Long(t)
	both(t, func(t *testing.T, p *process) {
		version := func(keys, settings string) registry.Submission {
			return registry.Submission{Files: upload.Files{"toolrack.toml": []byte(settings), "tools/pay.ts": []byte(
				"import { defineTool } from 'toolrack';\nexport default defineTool({ description: 'Pays.', execute: () => 'paid', " + keys + " });\n")}}
		}
		p.submit(manager, "set", version("title: 'Pay', annotations: { destructiveHint: false }", ""))
		if entry, err := p.core.Lookup(caller, "pay"); err != nil || entry.Title != "Pay" || entry.Annotations.Destructive == nil {
			t.Errorf("pay is listed as %+v: %v", entry, err)
		}
		for want, next := range map[string]registry.Submission{
			`the title becomes "Look"`:                   version("title: 'Look'", ""),
			`from "only adds" to "may change or delete"`: version("title: 'Pay'", ""),
			"pay now says that it only reads":            version("title: 'Pay'", "[tools.pay]\nread_only = true"),
		} {
			if changes := fmt.Sprintf("%+v", p.submit(developer, "set", next).Changes); !strings.Contains(changes, want) {
				t.Errorf("want %s in %s", want, changes)
			}
		}
	})
}

func TestNamesThatClash(t *testing.T) {
	testenv.Long(t)
	both(t, func(t *testing.T, p *process) {
		for name, audience := range map[string]tool.Audience{"all": {}, "ours": {Tenant: "acme"}, "desks": {Tenant: "acme", Agent: "desk"}} {
			p.core.Replace(core.NewSource(core.KindGo, audience, []tool.Tool{{Name: name}}))
			p.expect(tool.Conflict, errOf(p.Submit(developer, "a", saying(name, ""))))
		}
		p.submit(stranger, "a", saying("ours", ""))

		p.submit(manager, "a", saying("old", "kept"))
		p.submit(developer, "a", saying("greet", "a"))
		p.submit(manager, "b", saying("greet", "b"))
		p.expect(tool.Conflict, errOf(p.Approve(manager, "a", 2, nil)))
		p.expect(tool.Conflict, errOf(p.Submit(manager, "a", saying("greet", "a"))))
		p.answers(caller, "old", "kept")
		if got := p.states("a"); got != "live pending" {
			t.Error(got)
		}
		p.expect("", errOf(p.SetDisabled(manager, "b", true)))
		p.expect("", errOf(p.Approve(manager, "a", 2, nil)))
		p.expect(tool.Conflict, errOf(p.SetDisabled(manager, "b", false)))
		p.answers(caller, "greet", "a")
	})
}

func TestProcessesThatApproveAtOnceAgree(t *testing.T) {
	testenv.Long(t)
	both(t, func(t *testing.T, p *process) {
		const versions = 6
		processes := []*process{p, start(t, p.location, "", "")}
		var told atomic.Bool
		defer processes[1].core.Subscribe(caller, func() { told.Store(true) })()
		for n := range versions {
			p.submit(developer, "set", saying("greet", fmt.Sprint(n+1)))
		}
		var approving sync.WaitGroup
		for n := range versions {
			approving.Go(func() {
				if _, err := processes[n%2].Approve(manager, "set", n+1, nil); err != nil && tool.AsError(err).Code != tool.Conflict {
					t.Error(err)
				}
			})
		}
		approving.Wait()
		if got := p.states("set"); strings.Count(got, "live") != 1 {
			t.Fatal(got)
		}
		for _, each := range processes {
			storetest.Eventually(t, "the latest version is served", func() bool { return each.call(caller, "greet") == fmt.Sprint(versions) })
		}
		told.Store(false)
		p.expect("", p.DeleteToolset(manager, "set"))
		storetest.Eventually(t, "the other process tells its client", func() bool { return told.Load() && len(processes[1].core.List(caller)) == 0 })
	})
}

// fetching is a toolset whose tool asks a server, with the settings given.
func fetching(server *httptest.Server, headers, settings string) registry.Submission {
	return registry.Submission{Files: upload.Files{
		"toolrack.toml": fmt.Appendf(nil, settings, server.Listener.Addr()),
		"tools/ask.ts": fmt.Appendf(nil, `import { defineTool } from 'toolrack';
export default defineTool({ description: 'Asks.', input: { type: 'object' }, execute: async () => (await fetch(%q, { headers: %s })).text() });`,
			server.URL, headers),
	}}
}

func TestARunningCallFinishesOnItsVersion(t *testing.T) {
	both(t, func(t *testing.T, p *process) {
		arrived, release, answer := make(chan struct{}), make(chan struct{}), make(chan string, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			close(arrived)
			select {
			case <-release:
			case <-t.Context().Done():
			}
			fmt.Fprint(w, "old")
		}))
		t.Cleanup(server.Close)
		p.submit(manager, "set", fetching(server, "{}", "[allow]\nnet = [%q]"))
		go func() { answer <- p.call(caller, "ask") }()
		select {
		case <-arrived:
		case early := <-answer:
			t.Fatal(early)
		}
		p.submit(manager, "set", saying("ask", "new"))
		p.answers(caller, "ask", "new")
		close(release)
		if got := <-answer; got != "old" {
			t.Error(got)
		}
	})
}
