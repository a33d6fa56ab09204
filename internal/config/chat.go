package config

import (
	"errors"
	"math"
	"slices"
	"strings"
)

// ModelHint says how a model is named.
const ModelHint = `a name such as "anthropic/claude-haiku-4-5", which starts with anthropic/, openai/, google/ or compatible/`

// Chat holds the settings of the assistant's model. What the file leaves out is zero.
type Chat struct {
	// Model, BaseURL and Key may contain ${NAME}.
	Model, BaseURL, Key                             string
	Instructions                                    string
	Temperature, TopP                               *float64
	MaxTokens, MaxSteps, TokenBudget, ContextTokens int
	// AgentModels are those that an agent may choose, beside Model. One that ends in * stands for all that start so.
	AgentModels []string
}

// Lists reports whether AgentModels has a model.
func (c Chat) Lists(model string) bool {
	return slices.ContainsFunc(c.AgentModels, func(listed string) bool {
		prefix, open := strings.CutSuffix(listed, "*")
		return listed == model || open && strings.HasPrefix(model, prefix)
	})
}

// Expand replaces each ${NAME} with the variable's value. Only the host may see the result.
func (c Chat) Expand(env *Env) Chat {
	c.Model, c.BaseURL, c.Key = env.expand(c.Model), env.expand(c.BaseURL), env.expand(c.Key)
	return c
}

// SplitModel parts a model's name into its provider and the provider's id for it.
func SplitModel(name string) (provider, id string, ok bool) {
	provider, id, _ = strings.Cut(name, "/")
	return provider, id, id != "" && len(id) <= 256 && slices.Contains([]string{"anthropic", "openai", "google", "compatible"}, provider)
}

func (d *decoder) chat(n *node) Chat {
	c := Chat{
		Model: scalar(d, n.get("model"), ModelHint, func(text string) (string, bool) {
			_, _, ok := SplitModel(text)
			return text, ok || reference().MatchString(text)
		}),
		Instructions: scalar(d, n.get("instructions"), "text", func(text string) (string, bool) { return text, true }),
		Temperature:  d.upTo(n.get("temperature"), 2), TopP: d.upTo(n.get("top_p"), 1),
		MaxTokens: d.count(n.get("max_tokens"), math.MaxInt32), MaxSteps: d.count(n.get("max_steps"), math.MaxInt32),
		TokenBudget: d.count(n.get("token_budget"), math.MaxInt32), ContextTokens: d.count(n.get("context_tokens"), math.MaxInt32),
	}
	c.BaseURL, c.Key = d.endpoint(n)
	c.AgentModels = d.list(n.get("agent_models"), `["openai/gpt-5", "anthropic/*"]`, func(text string) (string, error) {
		if _, _, ok := SplitModel(text); !ok {
			return "", errors.New("expected " + ModelHint)
		}
		return text, nil
	})
	if strings.HasPrefix(c.Model, "compatible/") && n.get("base_url") == nil {
		d.fail(n.get("model"), `a compatible model needs a base_url, such as "http://127.0.0.1:11434/v1"`)
	}
	return c
}

func (d *decoder) upTo(n *node, most float64) *float64 {
	if n == nil {
		return nil
	}
	value, ok := n.value.(float64)
	if whole, isWhole := n.value.(int64); isWhole {
		value, ok = float64(whole), true
	}
	if !ok || math.IsNaN(value) || value < 0 || value > most {
		d.fail(n, "expected a number from 0 to %v", most)
	}
	return &value
}
