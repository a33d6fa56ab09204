package jsonindex

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

var samples = []string{
	`{"a":[1,-0.5e+3,true,false,null,"x\n\u00e9\ud83d\ude00é"],"b":{},"c":[],"d":{"a":0,"\u0061":1E2}}`, " [ 1 ,\t{ \"\" : \"\\ud800\" }\r\n] ",
	`{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":8,"i":9,"j":0,"k":1,"l":2,"m":3,"n":4,"o":5}`, `"\ud800\ud800\udc00"`, `[[[]],[{}]]`, `-10`, "\"\xff\"", ``,
}

// agree holds the index equal to jsontext: in what it takes, and in where it finds each value.
func agree(t *testing.T, source []byte) (valid bool) {
	t.Helper()
	x := Get()
	defer x.Release()
	repeats, badUnicode := jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)
	text := jsontext.Value(source)
	if valid = x.Read(source, MaxDepth) == nil; valid != text.IsValid(repeats, badUnicode) {
		t.Fatalf("%q: valid is %t", source, valid)
	}
	if !valid {
		return false
	}
	if x.BadUnicode == text.IsValid(repeats) || !x.BadUnicode && (x.Repeated() == 0) != text.IsValid() {
		t.Fatalf("%q: bad Unicode is %t, and the repeated name %d", source, x.BadUnicode, x.Repeated())
	}
	var rewrite func(v int32) []byte
	rewrite = func(v int32) []byte {
		raw, kind := x.Raw(v), x.Values[v].Kind
		if kind != Object && kind != Array {
			if x.Values[v].Escaped != bytes.ContainsRune(raw, '\\') || kind&(Integer|Fraction) != 0 && (kind == Fraction) != bytes.ContainsAny(raw, ".eE") {
				t.Fatalf("%q: %s is %+v", source, raw, x.Values[v])
			}
			return raw
		}
		var parts [][]byte
		for _, child := range x.Children(v) {
			part := rewrite(child)
			if kind == Object {
				part = bytes.Join([][]byte{rewrite(child - 1), part}, []byte(":"))
			}
			parts = append(parts, part)
		}
		return bytes.Join([][]byte{raw[:1], bytes.Join(parts, []byte(",")), raw[len(raw)-1:]}, nil)
	}
	if compact := text.Clone(); compact.Compact() != nil || !bytes.Equal(rewrite(0), compact) {
		t.Fatalf("%q is indexed as %q", source, rewrite(0))
	}
	return true
}

func FuzzRead(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	f.Fuzz(func(t *testing.T, source []byte) { agree(t, source) })
}

func TestSmallEditsAgreeWithJSONText(t *testing.T) {
	const alphabet = "{}[]\",:\\ \n\x00\xc3-+.0189eEudnabmo_"
	random, valid := rand.New(rand.NewPCG(1, 2)), 0
	for range 50_000 {
		source := samples[random.IntN(len(samples))]
		for range 1 + random.IntN(2) {
			at, letter := random.IntN(len(source)+1), random.IntN(len(alphabet))
			source = source[:at] + alphabet[letter:letter+random.IntN(2)] + source[min(at+random.IntN(3), len(source)):]
		}
		if agree(t, []byte(source)) {
			valid++
		}
	}
	if valid < 5000 {
		t.Errorf("only %d edits gave JSON", valid)
	}
}

func TestDepth(t *testing.T) {
	var x Index
	nested := []byte(strings.Repeat("[", 5) + strings.Repeat("]", 5))
	if within, beyond := x.Read(nested, 5), x.Read(nested, 4); within != nil || !errors.Is(beyond, ErrDepth) {
		t.Errorf("got %v and %v", within, beyond)
	}
}

func TestLargeIndexesShareTheirRoom(t *testing.T) {
	for _, item := range []string{`0`, `{"a":[",:"]}`} {
		source := []byte("[" + item + string(bytes.Repeat([]byte(","+item), 2*freeValues)) + "]")
		x := Get()
		if err := x.Read(source, MaxDepth); err != nil || room.TryAcquire(sharedValues) {
			t.Fatalf("a large index must hold some of the room: %v", err)
		}
		x.Release()
		if agree(t, source); !room.TryAcquire(sharedValues) {
			t.Fatal("the room was not given back")
		}
		room.Release(sharedValues)
	}
}
