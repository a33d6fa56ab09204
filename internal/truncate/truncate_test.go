package truncate_test

import (
	"testing"

	"github.com/toolrack/toolrack/internal/truncate"
)

func TestNoCharacterIsSplit(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{truncate.Bytes("añb", 4, "…"), "añb"},
		{truncate.Bytes("añb", 2, "…"), "a…"},
		{truncate.Runes("añb", 3, "…"), "añb"},
		{truncate.Runes("añb", 2, "…"), "añ…"},
		{truncate.Graphemes("a🇫🇷", 5), "a"},
		{truncate.Graphemes("🇫🇷", 5), "🇫"},
		{truncate.Middle("añ-and-ñb", 4), "a…b"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
