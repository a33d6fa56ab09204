package duration

import (
	"testing"
	"time"
)

func TestTextIsWhatAPersonWouldWrite(t *testing.T) {
	for _, text := range []string{"500ms", "1.5s", "10s", "2m", "10m", "1m30s", "1h", "10h", "1h30m", "1h5s"} {
		if d, _ := time.ParseDuration(text); Text(d) != text {
			t.Errorf("%s is spelled %s", text, Text(d))
		}
	}
}
