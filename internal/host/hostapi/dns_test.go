package hostapi

import (
	"context"
	"encoding/json"
	"net"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// useLocalResolver sends every query to a loopback server, which has one record of each type for any name.
func useLocalResolver(t *testing.T) (queries *atomic.Int32) {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	usual, target, queries := net.DefaultResolver, dnsmessage.MustNewName("db.shop.test."), &atomic.Int32{}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		queries.Add(1)
		return net.Dial("udp", server.LocalAddr().String())
	}}
	t.Cleanup(func() {
		net.DefaultResolver = usual
		_ = server.Close()
	})
	records := map[dnsmessage.Type]dnsmessage.ResourceBody{
		dnsmessage.TypeA:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
		dnsmessage.TypeMX:  &dnsmessage.MXResource{Pref: 5, MX: target},
		dnsmessage.TypeSRV: &dnsmessage.SRVResource{Port: 27017, Target: target},
		dnsmessage.TypeTXT: &dnsmessage.TXTResource{TXT: []string{"note"}},
	}
	go func() {
		for buffer := make([]byte, 1500); ; {
			var message dnsmessage.Message
			size, from, err := server.ReadFrom(buffer)
			if err != nil || message.Unpack(buffer[:size]) != nil {
				return
			}
			question := message.Questions[0]
			message.Response, message.Authoritative = true, true
			if body := records[question.Type]; body != nil {
				message.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: body}}
			}
			answer, _ := message.Pack()
			_, _ = server.WriteTo(answer, from)
		}
	}()
	return queries
}

func TestResolve(t *testing.T) {
	queries := useLocalResolver(t)
	s := newSession(t, granting("shop.test:443", "*.shop.test")).NewScope("probe")
	for _, c := range []struct {
		name, kind, want string
		asks             bool
	}{
		{"shop.test", "A", `["127.0.0.1"]`, true},
		{"shop.test", "Mx", `[{"exchange":"db.shop.test","priority":5}]`, true},
		{"shop.test", "Txt", `[["note"]]`, true},
		{"shop.test", "Ns", "queryNs ENOTFOUND shop.test", true},
		{"_db._tcp.shop.test", "Srv", `"name":"db.shop.test","port":27017`, true},
		{"db.shop.test", "A", "A wildcard covers public hosts only", true},
		{"other.test", "Txt", "toolrack allow net other.test", false},
	} {
		before := queries.Load()
		value, _, failure := ask[json.RawMessage](s, "dns.resolve", resolveArgs{c.name, c.kind}, "")
		expect(t, outcome(string(value), failure), c.want)
		if asked := queries.Load() > before; asked != c.asks {
			t.Errorf("%s %s: a query was sent: %v", c.kind, c.name, asked)
		}
	}
}
