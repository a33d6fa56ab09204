package knowledge

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/toolrack/toolrack/internal/truncate"
)

const (
	maxTerms     = 24
	maxWordBytes = 64
)

// stopWords say little about what a question asks for.
const stopWords = " a about am an and any are as at be been but by can could did do does for from had has have how i if in into is it its" +
	" me my of on or our please s should so t tell than that the their them then there these they this those to us was we were" +
	" what when where which who whom whose why will with would you your "

// words gives a text's words in lower case and without accents. They hold only letters, digits and marks, so none means
// anything to a query language. A name such as OrderService gives its parts and itself.
func words(text string) (found []string) {
	var word []rune
	var cuts []int
	flush := func() {
		if len(cuts) > 0 {
			start := 0
			for _, cut := range append(cuts, len(word)) {
				found = append(found, truncate.Bytes(strings.ToLower(string(word[start:cut])), maxWordBytes, ""))
				start = cut
			}
		}
		if len(word) > 0 {
			found = append(found, truncate.Bytes(strings.ToLower(string(word)), maxWordBytes, ""))
		}
		word, cuts = word[:0], cuts[:0]
	}
	var unspaced rune
	for _, r := range norm.NFKD.String(text) {
		previous := unspaced
		unspaced = 0
		switch n := len(word); {
		case r >= 0x300 && r <= 0x36F: // an accent
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			// These scripts have no spaces, so each character and each pair stands for a word.
			flush()
			if found, unspaced = append(found, string(r)), r; previous != 0 {
				found = append(found, string([]rune{previous, r}))
			}
		case unicode.IsLetter(r) || unicode.IsDigit(r) || n > 0 && unicode.IsMark(r):
			if n > 0 && unicode.IsUpper(r) && unicode.IsLower(word[n-1]) {
				cuts = append(cuts, n)
			} else if n > 1 && r != 's' && unicode.IsLower(r) && unicode.IsUpper(word[n-1]) && unicode.IsUpper(word[n-2]) {
				cuts = append(cuts, n-1) // HTTPClient, but not URLs
			}
			word = append(word, r)
		default:
			flush()
		}
	}
	flush()
	return found
}

func indexed(text string) string { return strings.Join(words(text), " ") }

// terms gives the distinct words of a question that are worth looking for.
func terms(question string) []string {
	var telling, plain []string
	for _, word := range words(question) {
		list := &telling
		if strings.Contains(stopWords, " "+word+" ") {
			list = &plain
		}
		if len(*list) < maxTerms && !slices.Contains(*list, word) {
			*list = append(*list, word)
		}
	}
	if len(telling) == 0 {
		return plain
	}
	return telling
}
