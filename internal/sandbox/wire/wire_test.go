package wire

import (
	"bufio"
	"bytes"
	"testing"
)

func FuzzRead(f *testing.F) {
	sound := Frame{Kind: Request, ID: 7, Arg: 3, Head: []byte("op {}"), Body: []byte{0, 255}}.AppendTo(nil)
	f.Add(sound)
	f.Add(sound[:len(sound)-1])
	f.Add(bytes.Repeat([]byte{255}, headerSize))
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := Read(bufio.NewReader(bytes.NewReader(data)))
		if err == nil && !bytes.HasPrefix(data, frame.AppendTo(nil)) {
			t.Errorf("%v was read from %v", frame, data)
		}
	})
}

func TestFramesFollowEachOther(t *testing.T) {
	frames := []Frame{{Kind: Cancel, ID: 1}, {Kind: Reply, ID: 1 << 31, Arg: 9, Head: []byte("{}"), Body: bytes.Repeat([]byte("x"), 100_000)}}
	var stream []byte
	for _, frame := range frames {
		stream = frame.AppendTo(stream)
	}
	reader := bufio.NewReader(bytes.NewReader(stream))
	for _, want := range frames {
		got, err := Read(reader)
		if err != nil || got.Kind != want.Kind || got.ID != want.ID || got.Arg != want.Arg || !bytes.Equal(got.Head, want.Head) || !bytes.Equal(got.Body, want.Body) {
			t.Errorf("frame %d came back wrong: %v", want.Kind, err)
		}
	}
}
