package console

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/assistant/chat"
	"github.com/toolrack/toolrack/internal/config"
	"github.com/toolrack/toolrack/internal/truncate"
	"github.com/toolrack/toolrack/tool"
)

// conversationsAtOnce is how many the list starts with, and grows by.
const conversationsAtOnce = 50

func (c *console) chatPage(w http.ResponseWriter, r *http.Request) (err error) {
	ctx, v := r.Context(), view{}
	caller := tool.CallerFrom(ctx)
	current := chat.Conversation{ID: strings.ToLower(rand.Text()), Agent: cmp.Or(caller.Agent, word(r, "agent"))}
	if id := r.PathValue("id"); id != "" {
		current, err = c.Assistant.Conversation(ctx, id)
	} else if caller.Role.AtLeast(tool.RoleManager) {
		v["Agents"], err = c.Registry.Agents(ctx)
	}
	if err == nil {
		err = c.addConversations(r, v)
	}
	if err != nil {
		return err
	}
	status := c.Assistant.Status(ctx, current.Agent)
	if errors.Is(status.Cause, chat.ErrSettings) {
		v["Broken"] = true
		c.addProblems(ctx, v)
	} else if errors.Is(status.Cause, chat.ErrNoModel) && c.Project.Dir != "" {
		v["Unset"], v["HasTable"] = true, hasAssistantTable(c.Project.Dir)
	}
	caller.Agent = current.Agent
	entries := c.Core.List(tool.WithCaller(ctx, caller))
	v["Title"], v["Thread"], v["Status"], v["Tools"] = cmp.Or(current.Title, "Chat"), threadOf(current), status, cards(entries)
	if len(current.Messages) == 0 {
		v["Questions"] = firstQuestions(entries)
	}
	return show(w, r, "chat", v)
}

// addConversations adds the list, and the query that keeps it as it is from one conversation to the next.
func (c *console) addConversations(r *http.Request, v view) error {
	phrase, query := word(r, "q"), url.Values{}
	if phrase != "" {
		query.Set("q", phrase)
	}
	limit := conversationsAtOnce
	if n, err := strconv.ParseInt(word(r, "show"), 10, 32); err == nil && int(n) > limit {
		limit = int(n)
		query.Set("show", strconv.Itoa(limit))
	}
	list, err := c.Assistant.Search(r.Context(), phrase, limit+1)
	if len(list) > limit {
		v["More"] = limit + conversationsAtOnce
	}
	v["Conversations"], v["Query"], v["Keep"] = list[:min(len(list), limit)], phrase, &url.URL{RawQuery: query.Encode()}
	return err
}

// hasAssistantTable tells where a model goes in the settings, since a second table of that name breaks them.
func hasAssistantTable(dir string) bool {
	var tables map[string]any
	text, err := os.ReadFile(filepath.Join(dir, config.FileName))
	return err == nil && toml.Unmarshal(text, &tables) == nil && tables["assistant"] != nil
}

func (c *console) stopTurn(w http.ResponseWriter, r *http.Request) error {
	return goTo(w, "", c.Assistant.Stop(r.Context(), r.PathValue("id")))
}

func (c *console) renameConversation(w http.ResponseWriter, r *http.Request) error {
	return goTo(w, "", c.Assistant.Rename(r.Context(), r.PathValue("id"), field(r, "title")))
}

func (c *console) deleteConversation(w http.ResponseWriter, r *http.Request) error {
	return goTo(w, home, c.Assistant.Delete(r.Context(), r.PathValue("id")))
}

// A thread is a conversation, with what a person can do in it.
type thread struct {
	chat.Conversation
	Address string
	// Fixed and Answer are those of the conversation, worked out once.
	Fixed, Answer int
	// Ending is how the last turn ended: answered, failed, stopped or lost, which is in a crash.
	// It is empty while the turn runs or waits.
	Ending string
}

func threadOf(c chat.Conversation) thread {
	t := thread{Conversation: c, Address: home + "/" + url.PathEscape(c.ID), Fixed: c.Fixed(), Answer: c.Answer()}
	if c.Running || len(c.Messages) == 0 {
		return t
	}
	last := c.Messages[len(c.Messages)-1]
	for _, call := range last.Calls {
		if call.State == chat.Waiting {
			return t
		}
	}
	switch {
	case last.Explanation != "":
		t.Ending = "failed"
	case last.Notice != "":
		t.Ending = "stopped"
	case t.Answer == len(c.Messages):
		t.Ending = "lost"
	default:
		t.Ending = "answered"
	}
	return t
}

// Blocked reports whether a call since the person last spoke was refused until they act on another page.
func (t thread) Blocked() bool {
	for i := len(t.Messages) - 1; i >= 0 && t.Messages[i].Role != chat.User; i-- {
		for _, call := range t.Messages[i].Calls {
			if call.URL != "" {
				return true
			}
		}
	}
	return false
}

// gist puts the start of a call's input on one line.
func gist(input []byte) string {
	const most = 120
	var line string
	gjson.ParseBytes(input).ForEach(func(name, value gjson.Result) bool {
		if line != "" {
			line += ", "
		}
		if name.Str != "" {
			line += name.Str + ": "
		}
		line += value.String()
		return len(line) < most
	})
	return unmask(truncate.Runes(line, most, "…"))
}
