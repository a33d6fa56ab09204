package guard_test

import (
	"cmp"
	"testing"

	"github.com/toolrack/toolrack/internal/host/guard"
)

func TestPrintedCredentialsAreBlanked(t *testing.T) {
	for line, want := range map[string]string{
		`{ user: 'first', password: 'it\'s mine', n: 1 }`: `{ user: 'first', password: [redacted], n: 1 }`,
		`{ 'x-api-key': "a'b12", pin: 1234 }`:             `{ 'x-api-key': [redacted], pin: [redacted] }`,
		`Map(1) { 'token' => 'abc123' }`:                  `Map(1) { 'token' => [redacted] }`,
		`{ 'set-cookie': [ 'a=1', 'b=2' ] }`:              `{ 'set-cookie': [redacted] }`,
		`Authorization: Bearer abc.def sent`:              `Authorization: [redacted] sent`,
		`Authorization: Basic YTpi`:                       `Authorization: [redacted]`,
		`{ secret: 'cut sho`:                              `{ secret: [redacted]`,
		`[ { name: 'X-Api-Key', value: 'abc' } ]`:         `[ { name: 'X-Api-Key', value: [redacted] } ]`,
		`[ 'authorization', 'Bearer abc' ]`:               `[ 'authorization', [redacted] ]`,
		`[ 'password', 'first_name' ]`:                    "",
		`the token: expired, nextPageToken: 'p2x9'`:       "",
		`{ token: undefined, pass: true, secret: null }`:  "",
	} {
		if got := guard.BlankPrinted(line); got != cmp.Or(want, line) {
			t.Errorf("got %s, want %s", got, cmp.Or(want, line))
		}
	}
}
