package toolset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// A Model is the AI SDK model that a file exports, with its configuration. Sandboxed code chose all of it.
type Model struct {
	// Provider is as the SDK has it, such as anthropic.messages.
	Provider, ID, BaseURL                                string
	Temperature, TopP, FrequencyPenalty, PresencePenalty *float64
	TopK, MaxTokens                                      int
}

// Model calls the default export of one of the toolset's files, once for as long as the files stay the same.
func (t *Toolset) Model(ctx context.Context, file string) (Model, error) {
	in := t.instance
	if in == nil {
		return Model{}, errors.New("the file does not load. To see why, run: toolrack check")
	}
	if known := in.model.Load(); known != nil {
		return *known, nil
	}
	outcome := in.pool.Do(ctx, in.loadJob("model", file, "its default export"))
	if outcome.Failure != nil {
		return Model{}, errors.New(in.loadProblem(file, outcome.Worker, outcome).Message)
	}
	var model Model
	if err := json.Unmarshal(in.guard.Redact(outcome.Body), &model); err != nil {
		return Model{}, fmt.Errorf("its model or configuration has a value of the wrong type: %w", err)
	}
	in.model.Store(&model)
	return model, nil
}
