package textfile_test

import (
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/textfile"
)

func TestDecode(t *testing.T) {
	ascii := strings.Repeat("plain\n", 20_000)
	for name, test := range map[string]struct{ saved, want string }{
		"empty":              {"", ""},
		"UTF-8 with a mark":  {"\ufeffé\r\n", "é\r\n"},
		"UTF-16":             {"\xff\xfe\xe9\x00\n\x00\xac\x20", "é\n€"},
		"UTF-16, big-endian": {"\xfe\xff\x00\xe9", "é"},
		"Windows-1252":       {"\xab\xa0caf\xe9\xa0\xbb \x80", "«\u00a0café\u00a0» €"},
		"late UTF-8":         {ascii + "é", ascii + "é"},
		"late Windows-1252":  {ascii + "\xe9", ascii + "é"},
		"two editors":        {"\xe9\né", "é\né"},
		"a quoted web page":  {`<meta charset="koi8-r">é`, `<meta charset="koi8-r">é`},
	} {
		if got := string(textfile.Decode([]byte(test.saved))); got != test.want {
			t.Errorf("%s: got %q, want %q", name, strings.TrimPrefix(got, ascii), strings.TrimPrefix(test.want, ascii))
		}
	}
}
