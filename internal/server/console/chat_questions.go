package console

import (
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/core"
)

// firstQuestions suggests what to ask, from the descriptions of the team's own tools and then of the built-in ones.
func firstQuestions(entries []*core.Entry) []string {
	const fromTools = 3
	var questions []string
	for _, builtIn := range []bool{false, true} {
		for _, e := range entries {
			if len(questions) == fromTools || (e.Kind == core.KindBuiltIn) != builtIn || e.AlwaysAsks() {
				continue
			}
			if question := questionFor(e.Description); question != "" && !slices.Contains(questions, question) {
				questions = append(questions, question)
			}
		}
	}
	return append(questions, "What can you help me with?")
}

// questionFor turns a description's first clause into a request: "Lists the queues, deepest first." gives "List the queues".
// It knows only verbs that look something up, so that it suggests no change. For any other it gives nothing.
func questionFor(description string) string {
	clause := description + " "
	for _, end := range []string{". ", ".\n", ", ", ": ", "; ", " (", "\n", " and "} {
		clause, _, _ = strings.Cut(clause, end)
	}
	verb, rest, _ := strings.Cut(strings.TrimSpace(clause), " ")
	if rest == "" || len(rest) > 70 {
		return ""
	}
	switch strings.ToLower(verb) {
	case "says", "say", "reports":
		return "Tell me " + rest
	case "gets", "get", "gives", "returns", "return", "shows", "show", "fetches", "fetch", "retrieves", "retrieve":
		return "Show me " + rest
	case "lists", "list":
		return "List " + rest
	case "finds", "find":
		return "Find " + rest
	case "searches", "search":
		return "Search " + rest
	case "counts", "count":
		return "Count " + rest
	}
	return ""
}
