package guard

import (
	"strings"

	"github.com/toolrack/toolrack/tool"
)

// A Denial is something that a tool tried and may not do.
type Denial struct {
	// Action completes "may not", as in "reach api.weather.com".
	Action string
	// Grant would allow the action. It is nil if none can be given.
	Grant *tool.Grant
	// Hint is a sentence, without its full stop, that gives the reason or another way.
	Hint string
	// PerUser is set when it is about a secret that is each caller's own.
	PerUser bool
	// Routine is set for what a library tries unasked and does without. It is refused like the rest, but is no news to the author.
	Routine bool
	// Probe is set for what packages commonly look for and do without. Stacks then has the places in the code that asked.
	Probe  bool
	Stacks []string
}

func (g *Guard) deny(action, kind, value string) *Denial {
	if g.options.Upload != nil {
		return denyUpload(action, kind, value)
	}
	return &Denial{Action: action, Grant: &tool.Grant{Toolset: g.options.Toolset.Name, Kind: kind, Value: value}}
}

func (d *Denial) Error() string { return d.Message("the tool") }

// Message says what subject, a tool's name, may not do. The command that allows it comes last, to be copied.
func (d *Denial) Message(subject string) string {
	message := subject + " may not " + d.Action + "."
	if d.Hint != "" {
		message += " " + d.Hint + "."
	}
	if d.Grant != nil {
		message += " To allow it: " + Command(*d.Grant)
	}
	return message
}

// Command returns the shell command that gives a grant.
func Command(grant tool.Grant) string {
	words := []string{"toolrack", "allow", grant.Kind}
	var toolset []string
	if grant.Toolset != "" {
		toolset = []string{"--toolset", shellQuote(grant.Toolset)}
	}
	if strings.HasPrefix(grant.Value, "-") {
		words = append(append(words, toolset...), "--", shellQuote(grant.Value))
	} else {
		words = append(append(words, shellQuote(grant.Value)), toolset...)
	}
	return strings.Join(words, " ")
}

func shellQuote(word string) string {
	special := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("_-./:@+,", r) }
	if word != "" && !strings.ContainsFunc(word, special) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
