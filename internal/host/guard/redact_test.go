package guard

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/config"
)

func withSecret(t *testing.T, value string, settings config.Secret) *Guard {
	t.Setenv("TEST_KEY", value)
	return New(Options{Toolset: config.Toolset{Secrets: map[string]config.Secret{"TEST_KEY": settings}}})
}

const awkward = "k3y/with+\"odd\" \\bits~é<?>>>???%41end"

func encodings(value string) []string {
	quoted, _ := json.Marshal(value)
	twice, _ := json.Marshal(string(quoted))
	all := []string{
		value, url.QueryEscape(value), url.PathEscape(value), url.QueryEscape(escapeQuery(value)), string(quoted), string(twice),
		strings.NewReplacer("/", `\/`, "é", `\u00e9`).Replace(escapeJSON(value)),
		html.EscapeString(value), html.EscapeString(html.EscapeString(value)),
		strings.NewReplacer("/", "&#x2F;", `"`, "&quot;", "é", "&eacute;", "<", `\u0026lt;`, "+", "&#043;").Replace(value),
	}
	for _, before := range []string{"", "a", "ab", "user:"} {
		text := []byte(before + value + "!")
		standard := base64.StdEncoding.EncodeToString(text)
		all = append(all, standard, url.QueryEscape(standard), base64.RawURLEncoding.EncodeToString(text))
	}
	return all
}

func hexForms(value string) []string {
	return []string{hex.EncodeToString([]byte(value)), fmt.Sprintf("%X", value), fmt.Sprintf("% x", value)}
}

func TestRedactEncodings(t *testing.T) {
	g := withSecret(t, awkward, config.Secret{})
	for _, form := range slices.Concat(encodings(awkward), hexForms(awkward), encodings(g.Env()["TEST_KEY"])) {
		got := string(g.Redact([]byte("before " + form + " after")))
		// Quotes, and the base64 of the neighbours, are all that may be left.
		if left := strings.Replace(got, redacted, "", 1); len(left) > len("before  after")+16 || left == got {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestRedactKeepsJSON(t *testing.T) {
	for _, c := range []struct{ secret, text, want string }{
		{"123456", `{"pin": 123456, "n":-91234567.5e3, "s":"a123456b", "ok":1}`, `{"pin": "[redacted]", "n":-91234567.5e3, "s":"a123456b", "ok":1}`},
		{"123456789012", `{"n":-91234567890127.5e3, "s":"a123456789012b"}`, `{"n":"[redacted]", "s":"a[redacted]b"}`},
		{"123456", `pin 123456`, `pin [redacted]`},
		{"123456", `["123456"]`, `["[redacted]"]`},
		{"key1", `{"key1":[true]}`, `{"[redacted]":[true]}`},
		{"a\nb", `["x a\nb"]`, `["x [redacted]"]`},
		{`{"id":"x1"}`, `{"account":{"id":"x1"},"n":1}`, `{"account":"[redacted]","n":1}`},
		{"123456", `"{\"pin\":123456}"`, `"{\"pin\":\"[redacted]\"}"`},
		{"absent", `{"a": 1}`, `{"a": 1}`},
	} {
		if got := string(withSecret(t, c.secret, config.Secret{Reveal: true}).Redact([]byte(c.text))); got != c.want {
			t.Errorf("with %q, %s became %s", c.secret, c.text, got)
		}
	}

	const document = ` {"a":[1,23.5e1,true,null,"x\n\u00e9\"q\\",{"b":"","zz":{}}], "f" : "w"} `
	for start := range len(document) {
		for end := start + 1; end <= min(start+2*minLong, len(document)); end++ {
			got := withSecret(t, document[start:end], config.Secret{}).Redact([]byte(document))
			if !json.Valid(got) || end-start >= minLong && string(got) == document {
				t.Errorf("with %q: %s", document[start:end], got)
			}
		}
	}
}

func TestAShortValueIsRedactedAsAWholeWord(t *testing.T) {
	g := withSecret(t, "7319", config.Secret{})
	for _, text := range []string{"173190", "7319a", "x_7319", "0.7319", "7319.50", "AAAAANzMxOQAAAA", "ff37333139"} {
		if got := string(g.Redact([]byte(text))); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
	for _, form := range []string{"is 7319.", `a\n7319`, "a%3D7319&b", "\x1b[31m7319", "码7319错", "hex 37333139", "Basic bWU6NzMxOQ==", "Basic NzMxOTp4eXo="} {
		if got := string(g.Redact([]byte(form))); !strings.Contains(got, redacted) {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestAShortValueIsConcealedOnlyFromItsOwnHosts(t *testing.T) {
	g := withSecret(t, "7319", config.Secret{Hosts: []string{"own.test"}})
	own, placeholder := NewEndpoint("own.test", 443), g.Env()["TEST_KEY"]
	const answer = "pin 7319, total 173190"
	for name, c := range map[string]*Concealer{"another host": g.ConcealerFor(NewEndpoint("other.test", 443)), "no host": g.NewConcealer()} {
		if got := c.WholeString(answer); got != answer {
			t.Errorf("from %s: %s", name, got)
		}
	}
	for _, test := range []struct{ sent, want string }{{"pin=P", "pin P, total 173190"}, {"1P0", "pin P, total 1P0"}} {
		if _, err := (Swap{Guard: g, To: own}).Header("X-Pin", strings.ReplaceAll(test.sent, "P", placeholder)); err != nil {
			t.Fatal(err)
		}
		if got := strings.ReplaceAll(g.ConcealerFor(own).WholeString(answer), placeholder, "P"); got != test.want {
			t.Errorf("after sending %s: %s", test.sent, got)
		}
	}
}

func TestAnExcerptHasNoCredentials(t *testing.T) {
	for text, want := range map[string]string{
		`{"user":"alpha","Password" : "a\"b\\","n":1}`:     `{"user":"alpha","Password" : "[redacted]","n":1}`,
		`[{"x-api-key":"k","userPin":1234,"spin":2}]`:      `[{"x-api-key":"[redacted]","userPin":"[redacted]","spin":2}]`,
		`{"credentials":{"secret":"}"},"secret":false}`:    `{"credentials":"[redacted]","secret":false}`,
		`{"body":"{\"access_token\":\"a\\\"b\",\"n\":1}"}`: `{"body":"{\"access_token\":\"[redacted]\",\"n\":1}"}`,
		`{"url":"/a?client_secret=x%2F&b=1"}`:              `{"url":"/a?client_secret=[redacted]&b=1"}`,
		`["pg://u:p%40w@h/d","s://h:5/@b","s://u@h:2"]`:    `["pg://u:[redacted]@h/d","s://h:5/@b","s://u@h:2"]`,
		`{"max_tokens":5,"nextPageToken":"p2","key":"id"}`: `{"max_tokens":5,"nextPageToken":"p2","key":"id"}`,
		`{"password":"` + strings.Repeat("x", 99) + `"}`:   `{"password":"[redacted]"…`,
	} {
		if got := (Redactor{}).Excerpt([]byte(text), 80); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
	if got := (Redactor{}).ForCall([]byte(`{"password":"a&b c"}`)).Excerpt([]byte("wrong: a%26b+c"), 80); got != "wrong: [redacted]" {
		t.Error(got)
	}
}

func TestACredentialIsKnownByTheNameBesideIt(t *testing.T) {
	const value = "tok3n-of-a-caller"
	for _, form := range []string{
		`{"headers":[{"name":"Accept","value":"kept"},{"name":"Authorization","value":"V"},{"value":"kept"}]}`,
		`[{"value": "kept"}, {"value": "V", "meta": {"name": "x"}, "key": "db_password"}]`,
		`{"ParameterKey":"ApiKey","tags":{"value":"kept"},"ParameterValue":"V"}`,
		`{"headers":[["accept","kept"], ["x-api-key", "V"]]}`,
		`["Host","kept","X-Auth-Token","V","Accept","kept"]`,
		`["login","--password","V","kept"]`,
		`["-H","X-Api-Key: V","kept"]`,
	} {
		text := strings.Replace(form, `V"`, value+`"`, 1)
		for _, text := range []string{text, `{"body":"` + escapeJSON(text) + `"}`} {
			if got := (Redactor{}).Excerpt([]byte(text), 200); got != strings.Replace(text, value, redacted, 1) {
				t.Errorf("the log has %s", got)
			}
			got := string(New(Options{}).NewStandIns([]byte(text)).Apply([]byte(text)))
			if before, after, _ := strings.Cut(text, value); got == text || !strings.HasPrefix(got, before) || !strings.HasSuffix(got, after) {
				t.Errorf("a recording has %s", got)
			}
		}
	}
	for text, want := range map[string]string{
		`[["password","hunter"]]`:                                   `[["password","[redacted]"]]`,
		`{"required":["password","first_name"],"sort":["token",1]}`: "",
		`{"type":"token","a_long_key_of_2026":1,"value":"kept"}`:    "",
		`[{"name":"token"},{"value":"kept"},{"name":"token"}]`:      "",
		`["--no-auth","--verbose","password: must have 8 letters"]`: "",
	} {
		if got := (Redactor{}).Excerpt([]byte(text), 200); got != cmp.Or(want, text) {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestRedactOverlappingSecrets(t *testing.T) {
	secrets := map[string]config.Secret{"A": {}, "B": {}, "C": {}}
	g := withEnvFile(t, config.Toolset{Secrets: secrets}, "A=alpha\nB=alpha-bravo\nC=bravo-charlie")
	if got := string(g.Redact([]byte("<alpha-bravo-charlie>"))); got != "<[redacted]>" {
		t.Error(got)
	}
}

func TestRedactIsFreeWithoutSecrets(t *testing.T) {
	g, text := New(Options{}), []byte("text")
	if allocations := testing.AllocsPerRun(10, func() { g.Redact(text) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestConcealerMatchesWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, value := range []string{awkward, "-starts-odd", "aaab", "7319"} {
		g, host := withSecret(t, value, config.Secret{Hosts: []string{"own.test"}}), NewEndpoint("own.test", 443)
		text := []byte("aaa " + strings.Join(append(encodings(value), hexForms(value)...), " k3y 00000000007319 7319.5 ") + " " + value[:3])
		want := g.ConcealerFor(host).Whole(text)
		if bytes.Contains(want, []byte(" "+value+" ")) || !bytes.Contains(want, []byte(g.Env()["TEST_KEY"])) {
			t.Fatalf("not concealed: %s", want)
		}
		for range 50 {
			var got []byte
			concealer := g.ConcealerFor(host)
			for rest := text; len(rest) > 0; {
				size := min(1+random.IntN(40), len(rest))
				got, rest = append(got, concealer.Next(rest[:size], size == len(rest))...), rest[size:]
			}
			if !bytes.Equal(got, want) {
				t.Fatalf("got  %s\nwant %s", got, want)
			}
		}
	}
}

func TestConcealerKeepsBackWordsAlike(t *testing.T) {
	g := withSecret(t, "made-up-long-key", config.Secret{})
	for piece, want := range map[string]string{"data: 1\n\n": "data: 1\n\n", `{"n":1}`: `{"n":1}`, "guess ma": "guess ", "guess xy": "guess "} {
		if got := string(g.NewConcealer().Next([]byte(piece), false)); got != want {
			t.Errorf("%q gave %q", piece, got)
		}
	}
}

func TestEveryCredentialOfALongListGetsAStandIn(t *testing.T) {
	var list []string
	for i := range 5 * maxSearchedValues {
		list = append(list, fmt.Sprintf(`{"token":"real-%d"},{"api_key":"real-and-rather-long-%[1]d"}`, i))
	}
	text, standIns := []byte("["+strings.Join(list, ",")+"]"), New(Options{}).NewStandIns(nil)
	standIns.Learn(text)
	if got := standIns.Apply(text); bytes.Contains(got, []byte("real")) || !json.Valid(got) || len(got) != len(text) {
		t.Errorf("got %s", got)
	}
}

func BenchmarkExcerpt(b *testing.B) {
	input := []byte(`{"query":"late orders","customerId":4711,"limit":20,"fields":["id","total"]}`)
	for b.Loop() {
		Redactor{}.ForCall(input).Excerpt(input, 4<<10)
	}
}
