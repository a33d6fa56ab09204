package shed_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/shed"
)

func TestAnswersWaitForTheirClients(t *testing.T) {
	// It is more than a socket's buffers take.
	body := bytes.Repeat([]byte("0123456789abcdef"), 1<<20)
	size := int64(len(body))
	for name, patience := range map[string]time.Duration{"late readers get all": time.Minute, "stalled ones are cut off": 50 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			answers := &shed.Answers{Memory: shed.New(size), Disk: shed.New(10 * size), Patience: patience}
			ended := make(chan struct{}, 3)
			server := httptest.NewServer(http.HandlerFunc(func(client http.ResponseWriter, _ *http.Request) {
				w := answers.Writer(client, "acme")
				_, _ = w.Write(body)
				w.Flush()
				_, _ = w.Write([]byte("end"))
				w.Wait()
				ended <- struct{}{}
			}))
			defer server.Close()
			var responses []*http.Response
			for range cap(ended) {
				response, err := http.Get(server.URL)
				if err != nil {
					t.Fatal(err)
				}
				defer response.Body.Close()
				responses = append(responses, response) //nolint:bodyclose // Each is closed above.
			}
			patient := patience == time.Minute
			if memory, disk := answers.Memory.Used(), answers.Disk.Used(); patient && (memory != size || disk != 2*size) {
				t.Errorf("%d bytes wait in memory and %d in files, want one answer and two", memory, disk)
			}
			awaitAll := func() {
				for range cap(ended) {
					<-ended
				}
			}
			if !patient {
				awaitAll()
			}
			for _, response := range responses {
				got, err := io.ReadAll(response.Body)
				if (err == nil) != patient || patient && string(got) != string(body)+"end" {
					t.Errorf("got %d bytes and %v", len(got), err)
				}
			}
			if patient {
				awaitAll()
			}
			if held := answers.Memory.Used() + answers.Disk.Used(); held != 0 {
				t.Errorf("%d bytes are still held", held)
			}
		})
	}
}
