package knowledge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
)

const maxAnswerBytes = 32 << 20

// A Model is an embedding model behind an OpenAI-compatible API.
type Model struct {
	Name, BaseURL, Key string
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
		return nil, errors.New("did not answer in time")
	} else if err != nil {
		return nil, errors.New("cannot be reached")
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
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

func dot(a, b []float32) (sum float32) {
	b = b[:len(a)]
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}
