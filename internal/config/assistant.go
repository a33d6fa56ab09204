package config

import "net/url"

// Assistant holds the settings of the assistant and its documents.
type Assistant struct {
	// Docs holds folders, files and glob patterns, relative to the project.
	Docs      []string
	Embedding Embedding
	Chat      Chat
}

// Embedding names an OpenAI-compatible embedding model, or is zero. Its strings may contain ${NAME}.
type Embedding struct {
	Model, BaseURL, Key string
}

// Expand replaces each ${NAME} with the variable's value. Only the host may see the result.
func (e Embedding) Expand(env *Env) Embedding {
	return Embedding{env.expand(e.Model), env.expand(e.BaseURL), env.expand(e.Key)}
}

func (e *Env) expand(text string) string {
	return Expand(map[string]any{"": text}, e.Lookup)[""].(string)
}

func (d *decoder) assistant(n *node) Assistant {
	d.onlyKeys(n, "docs", "embedding", "model", "agent_models", "base_url", "key", "instructions",
		"temperature", "top_p", "max_tokens", "max_steps", "token_budget", "context_tokens")
	return Assistant{Docs: d.list(n.get("docs"), `["docs"]`, parseGlob), Embedding: d.embedding(n.get("embedding")), Chat: d.chat(n)}
}

func (d *decoder) embedding(n *node) (e Embedding) {
	if !d.onlyKeys(n, "model", "base_url", "key") {
		return e
	}
	if n.get("model") == nil || n.get("base_url") == nil {
		d.fail(n, "it needs a model, and a base_url: %s", addressHint)
	}
	e.Model = scalar(d, n.get("model"), "a model's name", func(text string) (string, bool) { return text, text != "" })
	e.BaseURL, e.Key = d.endpoint(n)
	return e
}

const addressHint = `a URL such as "https://api.openai.com/v1"`

// endpoint reads a table's base_url and key.
func (d *decoder) endpoint(n *node) (baseURL, key string) {
	baseURL = scalar(d, n.get("base_url"), addressHint, func(text string) (string, bool) {
		address, err := url.Parse(text)
		return text, reference().MatchString(text) || err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
	})
	// A tool with a read grant can see this file.
	const keyHint = `a variable, such as "${OPENAI_API_KEY}"`
	key = scalar(d, n.get("key"), keyHint, func(text string) (string, bool) { return text, true })
	if key != reference().FindString(key) {
		d.fail(n.get("key"), "expected %s. Put the key itself in .env", keyHint)
	}
	return baseURL, key
}
