package npm

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/testenv"
)

// askSemver prints, for each range, which versions npm's own semver finds in it, or "tag" if it is no range.
const askSemver = `
const semver = require('module').createRequire(process.argv[1])('semver');
const { ranges, versions } = JSON.parse(require('fs').readFileSync(0, 'utf8'));
const parsed = versions.map((version) => semver.parse(version, true));
for (const text of ranges) {
  const range = semver.validRange(text, true) && new semver.Range(text, true);
  console.log(range ? parsed.filter((version) => range.test(version)).join(' ') : 'tag');
}`

func TestRangesMeanWhatTheyDoToNpm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	version := func() string {
		part := func() string { return oneOf("0", "0", "0", "1", "1", "2", "x", "*") }
		full := part() + "." + part() + "." + part()
		return oneOf("", "", "", "v") + oneOf(part(), part()+"."+part(), full, full, full+oneOf("-0", "-beta", "-beta.2", "rc", "+build"))
	}
	term := func() string {
		return oneOf("", "", "^", "^", "~", "~", "~>", "=", "<", "<=", ">", ">=", ">= ", "^ ", "~ ") + version()
	}
	alternative := func() string { return oneOf(term(), term(), term()+" "+term(), version()+" - "+version()) }
	ranges := []string{"", "latest", "2024-lts", "1.2.3.4", "01.1", "1 ||", ">=1.0.0, <2.0.0", "!=1.0.0", "=>1.0.0", "1.0.0 - next", "^1 or ^2"}
	for range 3000 {
		ranges = append(ranges, alternative()+oneOf("", "", " || "+alternative()))
	}
	var versions []string
	for i := range 4 * 3 * 3 {
		for _, suffix := range []string{"", "-0", "-beta.10", "-rc"} {
			versions = append(versions, string([]byte{'0' + byte(i/9), '.', '0' + byte(i/3%3), '.', '0' + byte(i%3)})+suffix)
		}
	}

	question, err := json.Marshal(map[string][]string{"ranges": ranges, "versions": versions})
	must(t, err)
	node := exec.CommandContext(t.Context(), testenv.Node(t), "-e", askSemver, realPath(testenv.Program(t, "npm")))
	node.Stdin = bytes.NewReader(question)
	output, err := node.Output()
	must(t, err)
	answers := strings.Split(string(output), "\n")
	for i, text := range ranges {
		s := spec{intervals: parseRange(text)}
		var allowed []string
		for _, v := range versions {
			if s.allows(v) {
				allowed = append(allowed, v)
			}
		}
		if s.intervals == nil {
			allowed = []string{"tag"}
		}
		if got := strings.Join(allowed, " "); got != answers[i] {
			t.Errorf("%q\ngot  %s\nwant %s", text, got, answers[i])
		}
	}
}
