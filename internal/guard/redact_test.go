package guard

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"net/url"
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
	}
	for _, before := range []string{"", "a", "ab", "user:"} {
		text := []byte(before + value + "!")
		standard := base64.StdEncoding.EncodeToString(text)
		all = append(all, standard, url.QueryEscape(standard), base64.RawURLEncoding.EncodeToString(text))
	}
	return all
}

func TestRedactEncodings(t *testing.T) {
	g := withSecret(t, awkward, config.Secret{})
	for _, form := range append(encodings(awkward), encodings(g.Env()["TEST_KEY"])...) {
		got := string(g.Redact([]byte("before " + form + " after")))
		// Quotes, and the base64 of the neighbours, are all that may be left.
		if left := strings.Replace(got, redacted, "", 1); len(left) > len("before  after")+16 || left == got {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestRedactKeepsJSON(t *testing.T) {
	for _, c := range []struct{ secret, text, want string }{
		{"123456", `{"pin": 123456, "n":-91234567.5e3, "s":"a123456b", "ok":1}`, `{"pin": "[redacted]", "n":"[redacted]", "s":"a[redacted]b", "ok":1}`},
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
		for end := start + 1; end <= min(start+8, len(document)); end++ {
			got := withSecret(t, document[start:end], config.Secret{}).Redact([]byte(document))
			if !json.Valid(got) || string(got) == document {
				t.Errorf("with %q: %s", document[start:end], got)
			}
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
	for _, value := range []string{awkward, "-starts-odd", "aaab"} {
		g := withSecret(t, value, config.Secret{})
		text := []byte("aaa " + strings.Join(encodings(value), " k3y ") + value[:3])
		want := g.Conceal(text)
		if bytes.Contains(want, []byte(value)) || !bytes.Contains(want, []byte(g.Env()["TEST_KEY"])) {
			t.Fatalf("not concealed: %s", want)
		}
		for range 50 {
			var got []byte
			concealer := g.NewConcealer()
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
	g := withSecret(t, "made-up-key", config.Secret{})
	for piece, want := range map[string]string{"data: 1\n\n": "data: 1\n\n", `{"n":1}`: `{"n":1}`, "guess ma": "guess ", "guess xy": "guess "} {
		if got := string(g.NewConcealer().Next([]byte(piece), false)); got != want {
			t.Errorf("%q gave %q", piece, got)
		}
	}
}
