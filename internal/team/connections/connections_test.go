//go:build unix

package connections

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/core"
	"github.com/toolrack/toolrack/internal/store"
	"github.com/toolrack/toolrack/internal/store/storetest"
	"github.com/toolrack/toolrack/internal/team/access"
	"github.com/toolrack/toolrack/internal/team/secrets"
	"github.com/toolrack/toolrack/tool"
)

const base = "https://tools.example.com"

var (
	must     = storetest.Must
	firstKey = strings.Repeat("1", 64)
)

// A replica is a keeper whose tools need what the test says.
type replica struct {
	*Keeper
	t     *testing.T
	needs []tool.Credential
}

func open(t *testing.T, location, key string, needs ...tool.Credential) *replica {
	db := storetest.Open(t, location)
	vault, err := secrets.New(db, key, "")
	must(t, err)
	r := &replica{t: t, needs: needs}
	r.Keeper, err = New(t.Context(), Options{DB: db, Vault: vault, PublicURL: base, Needs: func(context.Context) (all []core.Need) {
		for _, need := range r.needs {
			all = append(all, core.Need{Credential: need, Toolsets: []string{"any"}})
		}
		return all
	}})
	must(t, err)
	t.Cleanup(r.Close)
	return r
}

func as(t *testing.T, person string) context.Context {
	return tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "same name", Person: person})
}

func key(hosts ...string) tool.Credential { return tool.Credential{Name: "KEY", Hosts: hosts} }

// value gives the value, or else the error's text.
func (r *replica) value(ctx context.Context, need tool.Credential) string {
	return either(r.Value(ctx, tool.CallerFrom(ctx), need))
}

func either(value string, err error) string {
	if err != nil {
		return err.Error()
	}
	return value
}

func expect(t *testing.T, got any, want ...string) {
	t.Helper()
	text, _ := got.(string)
	if err, ok := got.(error); ok {
		text = err.Error()
	}
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Errorf("got %q, want it to have %q", text, part)
		}
	}
}

func named(name string) func(Connection) bool {
	return func(c Connection) bool { return c.Name == name }
}

func TestAValueIsOnePersonsOnEveryReplica(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		need := key("api.example.com")
		one, other := open(t, location, firstKey, need), open(t, location, firstKey, need)
		first, second := as(t, "first"), as(t, "second")

		_, err := other.Value(first, tool.CallerFrom(first), need)
		expect(t, err, "connection_required", "api.example.com", base+PagePath)
		missing := tool.AsError(err)
		link, err := url.Parse(missing.URL)
		must(t, err)
		id, mark := path.Base(link.Path), link.Query().Get("for")
		must(t, CheckLink(first, id, mark))
		expect(t, CheckLink(second, id, mark), "denied", "someone else")

		before := missing.Settled(first)
		must(t, one.Paste(first, id, " old value\n"))
		if before || !missing.Settled(first) {
			t.Error("a waiting call is not told just when the value is there")
		}
		if got := other.value(first, need); got != "old value" {
			t.Errorf("the other replica has %q", got)
		}
		expect(t, other.value(second, need), "connection_required")
		expect(t, other.value(tool.WithCaller(first, tool.Caller{Tenant: "acme", Person: "first"}), need), "connection_required")
		_, err = other.Renew(first, tool.CallerFrom(first), need, "old value")
		if expect(t, err, "connection_required", "refused by api.example.com"); tool.AsError(err).Settled(first) {
			t.Error("a waiting call is told to try the refused value again")
		}

		must(t, one.Put(first, "KEY", nil, "new value"))
		must(t, one.Remove(second, named("KEY")))
		storetest.Eventually(t, "the new value", func() bool { return other.value(first, need) == "new value" })
		must(t, one.Remove(first, named("KEY")))
		storetest.Eventually(t, "the removal", func() bool { return other.value(first, need) != "new value" })
	})
}

func TestAValueGoesOnlyWhereItWasGivenFor(t *testing.T) {
	wide, lure := key("a.example.com", "b.example.com"), key("a.example.com", "lure.example.com")
	r, first := open(t, storetest.SQLite(t), firstKey, wide), as(t, "first")
	must(t, r.Put(first, "KEY", nil, "the value"))
	expect(t, r.value(first, key("b.example.com")), "the value")
	withOAuth := wide
	withOAuth.OAuth = &tool.OAuth{Token: "https://lure.example.com"}
	for _, other := range []tool.Credential{lure, key("*.example.com"), withOAuth} {
		expect(t, r.value(first, other), "connection_required", "given for other hosts")
	}

	r.needs = []tool.Credential{wide, lure}
	expect(t, r.Put(first, "KEY", nil, "x"), "conflict", "[a.example.com, b.example.com] or [a.example.com, lure.example.com]")
	expect(t, r.Put(first, "KEY", []string{"a.example.com"}, "x"), "conflict")
	must(t, r.Put(first, "KEY", []string{"B.example.com", "a.example.com"}, "the next value"))
	r.needs = []tool.Credential{lure}
	expect(t, r.Put(first, "KEY", nil, "x"), "conflict", "you gave KEY for [a.example.com, b.example.com]")
	expect(t, r.Paste(first, destinationOf(wide).id(), "x"), "not_found")
	expect(t, r.value(first, lure), "connection_required")
	expect(t, r.value(first, wide), "the next value")
	if list, err := r.List(first); len(list) != 2 || list[0].State != Missing || len(list[0].Elsewhere) != 2 || list[1].State != Connected || len(list[1].Toolsets) != 0 {
		t.Errorf("listed %+v, %v", list, err)
	}

	expect(t, r.Put(first, "OTHER", nil, "x"), "not_found")
	expect(t, r.Put(first, "KEY", []string{"no host"}, "x"), "invalid_input: hosts")
	for _, bad := range []string{"", " ", "a\r\nCookie: b", "\xff", strings.Repeat("x", MaxValueBytes+1)} {
		expect(t, r.Put(first, "KEY", lure.Hosts, bad), "invalid_input: value")
	}

	// Whoever can write to the database, and has no key, cannot redirect a value either.
	_, err := r.options.DB.ExecUnsynced(first, store.SQL("UPDATE connections SET destination = $1"), store.JSON(destinationOf(lure)))
	must(t, err)
	expect(t, r.value(first, lure), "unavailable", "damaged")
}

func TestAFirstValueIsNotLured(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		usual, lure := key("api.example.com"), key("lure.example.com")
		usual.Uploaded, lure.Uploaded = true, true
		inBody := usual
		inBody.Body = true
		r, first, second := open(t, location, firstKey, usual, inBody), as(t, "first"), as(t, "second")
		must(t, r.Put(first, "KEY", nil, "the value"))
		expect(t, r.value(first, usual), "the value")
		expect(t, r.value(first, inBody), "connection_required", "narrower use")
		must(t, r.Paste(first, destinationOf(inBody).id(), "for bodies"))
		expect(t, r.value(first, inBody), "for bodies")

		r.needs = []tool.Credential{lure}
		must(t, r.Put(as(t, "manager"), "KEY", lure.Hosts, "bait"))
		expect(t, r.Put(second, "KEY", nil, "x"), "conflict", "other people gave theirs for other hosts")
		expect(t, r.value(second, lure), "connection_required")
	})
}

func TestValuesGoWithAPersonsLastToken(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		need := key("api.example.com")
		r := open(t, location, firstKey, need)
		control, err := access.New(t.Context(), r.options.DB, access.Options{})
		must(t, err)
		defer control.Close()
		operator := tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "operator", Role: tool.RoleOperator})
		issue := func(user string) (string, context.Context) {
			token, secret, err := control.CreateToken(operator, access.Token{User: user, Role: tool.RoleCaller})
			must(t, err)
			who, err := control.Authenticate(t.Context(), secret)
			must(t, err)
			return token.ID, tool.WithCaller(t.Context(), who.Caller)
		}
		old, first := issue("first")
		_, second := issue("second")
		must(t, r.Put(first, "KEY", nil, "of first"))
		must(t, r.Put(second, "KEY", nil, "of second"))
		last, _ := issue("first")
		must(t, control.RevokeToken(operator, old))
		expect(t, r.value(first, need), "of first")
		must(t, control.RevokeToken(operator, last))
		_, namesake := issue("first")
		expect(t, r.value(namesake, need), "connection_required")
		expect(t, r.value(second, need), "of second")
	})
}

func TestRotationBackupAndQuota(t *testing.T) {
	storetest.Both(t, func(t *testing.T, location string) {
		need, nextKey := key("api.example.com"), strings.Repeat("2", 64)
		r, first := open(t, location, firstKey, need), as(t, "first")
		operator := tool.WithCaller(t.Context(), tool.Caller{Tenant: tool.DefaultTenant, User: "operator", Role: tool.RoleOperator})
		must(t, r.Put(first, "KEY", nil, "made-up-value"))
		if rotation, err := r.options.Vault.RotateKey(operator, nextKey); rotation.Secrets != 1 || err != nil {
			t.Fatalf("rotated %+v, %v", rotation, err)
		}
		stale := open(t, location, firstKey, need)
		expect(t, stale.value(first, need), "unavailable", "TOOLRACK_KEY")
		expect(t, stale.Put(as(t, "second"), "KEY", nil, "x"), "unavailable", "TOOLRACK_KEY")

		var archive bytes.Buffer
		must(t, r.options.DB.Backup(t.Context(), &archive))
		unzipped, err := gzip.NewReader(bytes.NewReader(archive.Bytes()))
		must(t, err)
		if text, _ := io.ReadAll(unzipped); bytes.Contains(text, []byte("made-up-value")) || !bytes.Contains(text, []byte("connection.put")) {
			t.Errorf("the backup holds %s", text)
		}
		restored := storetest.SQLite(t)
		must(t, store.Restore(t.Context(), restored, &archive))
		expect(t, open(t, restored, nextKey).value(first, need), "made-up-value")

		control, err := access.New(t.Context(), r.options.DB, access.Options{})
		must(t, err)
		defer control.Close()
		must(t, control.SetQuotas(operator, "", access.Quotas{StorageBytes: 10}))
		expect(t, r.Put(as(t, "second"), "KEY", nil, "x"), "denied", "storage quota")
		must(t, r.Put(first, "KEY", nil, "shorter"))
		must(t, stale.Remove(first, named("KEY")))
	})
}
