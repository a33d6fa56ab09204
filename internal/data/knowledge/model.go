package knowledge

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/truncate"
)

const maxAnswerBytes = 32 << 20

// A Model is an embedding model behind an OpenAI-compatible API.
type Model struct {
	Name, BaseURL, Key string
}

// A busyError is a failure that says nothing about the texts that were sent.
type busyError struct{ error }

// embedEach is embed with a nil vector for each text that the model rejects. A server refuses a whole batch for one text,
// with a status that differs from server to server, so a batch that fails is halved until the cause is found.
func (m Model) embedEach(ctx context.Context, texts []string) ([][]float32, error) {
	try := func(texts ...string) ([][]float32, error) {
		ctx, cancel := context.WithTimeout(ctx, batchTimeout)
		defer cancel()
		return m.embed(ctx, texts)
	}
	vectors, err := try(texts...)
	if _, busy := errors.AsType[busyError](err); err == nil || busy {
		return vectors, err
	}
	if len(texts) == 1 {
		// The text is to blame only if the model takes another.
		_, err := try("hello")
		return [][]float32{nil}, err
	}
	first, err := m.embedEach(ctx, texts[:len(texts)/2])
	if err != nil {
		return nil, err
	}
	rest, err := m.embedEach(ctx, texts[len(texts)/2:])
	return append(first, rest...), err
}

func (m Model) embedQuestion(ctx context.Context, question string) ([]float32, error) {
	vectors, err := m.embed(ctx, []string{truncate.Bytes(question, passageBytes, "")})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

// embed gives a vector of length 1 for each text. Callers read its errors, so they hold neither the address
// nor the server's own words, which may repeat the key.
func (m Model) embed(ctx context.Context, texts []string) ([][]float32, error) {
	body, _ := json.Marshal(map[string]any{"model": m.Name, "input": texts}) // It holds only strings.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(m.BaseURL, "/")+"/embeddings", bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("has a base_url that is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	if m.Key != "" {
		request.Header.Set("Authorization", "Bearer "+m.Key)
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, busyError{errors.New("did not answer in time")}
	} else if err != nil {
		return nil, errors.New("cannot be reached")
	}
	defer response.Body.Close()
	if code := response.StatusCode; code != http.StatusOK {
		err := fmt.Errorf("answered %d %s", code, http.StatusText(code))
		if code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable {
			err = busyError{err}
		}
		return nil, err
	}
	type item struct {
		Index     int
		Embedding []float32
	}
	var answer struct{ Data []item }
	malformed := errors.New("did not answer with a vector for each text")
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer) != nil || len(answer.Data) != len(texts) {
		return nil, malformed
	}
	slices.SortStableFunc(answer.Data, func(a, b item) int { return a.Index - b.Index })
	vectors := make([][]float32, len(texts))
	for i, item := range answer.Data {
		length := float32(math.Sqrt(float64(dot(item.Embedding, item.Embedding))))
		if length == 0 {
			return nil, malformed
		}
		for j := range item.Embedding {
			item.Embedding[j] /= length
		}
		vectors[i] = item.Embedding
	}
	return vectors, nil
}

func pack(vector []float32) []byte {
	packed, _ := binary.Append(nil, binary.LittleEndian, vector) // Floats have a fixed size.
	return packed
}

func unpack(packed []byte) []float32 {
	vector := make([]float32, len(packed)/4)
	_, _ = binary.Decode(packed, binary.LittleEndian, vector) // It has room for no more than there is.
	return vector
}

func dot(a, b []float32) (sum float32) {
	b = b[:len(a)]
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}
