// Package assistant chooses the model that answers a conversation. Its folders hold the rest of the assistant.
package assistant

import (
	"cmp"
	"context"
	"strings"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/assistant/llm"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/source/project"
	"github.com/toolrack/toolrack/tool"
)

const (
	defaultSteps       = 10
	defaultTokenBudget = 500_000
	defaultWindow      = 100_000
)

// Models chooses among the models that a project's settings allow.
type Models struct {
	Dir     string
	Project *project.Project // nil without a folder
}

// Settings takes the model from an agent, else from [assistant], else from an eventcatalog.chat file.
func (m *Models) Settings(ctx context.Context, agentModel string) (settings chat.Settings, err error) {
	c, env, err := m.chatConfig()
	if err != nil {
		return settings, err
	}
	model, err := m.projectModel(ctx, c, env)
	if agentModel != "" {
		// The operator may have withdrawn it since the agent was stored.
		if err := m.Permit(ctx, agentModel); err != nil {
			return settings, err
		}
		provider, id, _ := config.SplitModel(agentModel)
		// The project's address and key are for its own provider alone.
		if provider != model.Provider {
			model = llm.Model{Provider: provider}
		}
		model.ID, err = id, nil
	}
	if err == nil {
		err = connect(&model, env)
	}
	model.Temperature, model.TopP = cmp.Or(c.Temperature, model.Temperature), cmp.Or(c.TopP, model.TopP)
	model.MaxTokens, model.ContextTokens = cmp.Or(c.MaxTokens, model.MaxTokens), c.ContextTokens
	window := defaultWindow
	if model.Provider == "compatible" {
		window = llm.LocalContext
	}
	return chat.Settings{
		Model: model, Instructions: c.Instructions,
		Steps: cmp.Or(c.MaxSteps, defaultSteps), Tokens: cmp.Or(c.TokenBudget, defaultTokenBudget), Window: cmp.Or(c.ContextTokens, window),
	}, err
}

func (m *Models) chatConfig() (config.Chat, *config.Env, error) {
	if m.Project == nil {
		return config.Chat{}, new(config.Env), nil
	}
	whole := m.Project.Config()
	env, err := config.LoadEnv(m.Dir)
	if err != nil || whole == nil {
		return config.Chat{}, nil, unready(chat.ErrSettings, "To see why, run: toolrack check")
	}
	return whole.Assistant.Chat.Expand(env), env, nil
}

// Permit keeps agents to the models that the operator chose, since the server's keys pay for them.
func (m *Models) Permit(ctx context.Context, name string) error {
	c, env, err := m.chatConfig()
	if err != nil || c.Lists(name) {
		return err
	}
	if own, err := m.projectModel(ctx, c, env); err == nil && own.String() == name {
		return nil
	}
	return tool.Errorf(tool.Denied, "an agent may not use the model %.80s. Leave its model out, "+
		"or ask the operator to add it to agent_models under [assistant] in %s", name, config.FileName)
}

func (m *Models) projectModel(ctx context.Context, c config.Chat, env *config.Env) (llm.Model, error) {
	if c.Model != "" {
		provider, id, ok := config.SplitModel(c.Model)
		if !ok {
			return llm.Model{}, tool.Errorf(tool.Unavailable, "assistant.model: expected %s", config.ModelHint)
		}
		return llm.Model{Provider: provider, ID: id, BaseURL: c.BaseURL, Key: c.Key}, nil
	}
	if m.Project != nil {
		if model, found, err := m.exportedModel(ctx, c, env); found || err != nil {
			return model, err
		}
	}
	return llm.Model{}, unready(chat.ErrNoModel,
		`Add model = "anthropic/claude-haiku-4-5" under [assistant] in `+config.FileName+", and ANTHROPIC_API_KEY to .env")
}

func unready(cause error, remedy string) error {
	return &tool.Error{Code: tool.Unavailable, Message: cause.Error() + ". " + remedy, Cause: cause}
}

// exportedModel reads an eventcatalog.chat file. Its code is sandboxed, so an address that it gives is only
// ever compared with those that the operator chose: it gets neither a key nor a request.
func (m *Models) exportedModel(ctx context.Context, c config.Chat, env *config.Env) (model llm.Model, found bool, err error) {
	e, file, err := m.Project.Model(ctx)
	if err != nil {
		return model, false, tool.Errorf(tool.Unavailable, "%s: %v", file, err)
	}
	if e.ID == "" {
		return model, false, nil
	}
	name, api, _ := strings.Cut(e.Provider, ".")
	provider, known := llm.ProviderNamed(name)
	override, _ := env.Lookup(provider.Address)
	is := func(address string) bool { return provider.Base(e.BaseURL) == provider.Base(address) }
	usual := known && (is("") || is(override))
	if api == "chat" && !usual {
		name = "compatible"
	} else if !known || strings.HasPrefix(api, "vertex") {
		return model, false, tool.Errorf(tool.Unavailable, "%s: the provider %.80q is not supported. Set model under [assistant] in %s",
			file, e.Provider, config.FileName)
	}
	if !usual && !is(c.BaseURL) {
		return model, false, tool.Errorf(tool.Denied, "%s may not choose the model's address. To send conversations and the provider's key there, "+
			"add base_url = %.200q under [assistant] in %s", file, e.BaseURL, config.FileName)
	}
	return llm.Model{
		Provider: name, ID: e.ID, BaseURL: c.BaseURL, Key: c.Key, Temperature: e.Temperature, TopP: e.TopP, TopK: e.TopK,
		FrequencyPenalty: e.FrequencyPenalty, PresencePenalty: e.PresencePenalty, MaxTokens: e.MaxTokens,
	}, true, nil
}

// connect fills in a model's address and key from its provider's usual variables.
func connect(model *llm.Model, env *config.Env) error {
	provider, _ := llm.ProviderNamed(model.Provider)
	if model.BaseURL == "" {
		model.BaseURL, _ = env.Lookup(provider.Address)
	}
	for _, name := range provider.Keys {
		if model.Key == "" {
			model.Key, _ = env.Lookup(name)
		}
	}
	switch model.Key = strings.TrimSpace(model.Key); {
	case model.BaseURL == "" && provider.BaseURL == "":
		return tool.Errorf(tool.Unavailable, "%s has no address. Set a compatible model and its base_url under [assistant] in %s", model, config.FileName)
	case model.BaseURL == "" && model.Key == "":
		return tool.Errorf(tool.Unavailable, "%s needs a key. Add %s to .env", model, provider.Keys[0])
	}
	return nil
}
