// Package diag describes a problem in a project, with its place.
package diag

import (
	"fmt"
	"strings"
)

// A Problem is something wrong with a project's files.
type Problem struct {
	// Warning is set when nothing is left out because of the problem.
	Warning bool `json:"warning,omitempty"`
	// Transient is set when the cause may pass with no change to the files: a time limit, or a registry that does not answer.
	Transient bool `json:"-"`
	// File is relative to the project, with forward slashes. Line and Column count from 1, and are 0 when not known.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
	// Detail is further lines: a stack, or the source that is meant.
	Detail string `json:"detail,omitempty"`
}

// Error gives the problem as compilers do: file:line:column: message.
func (p Problem) Error() string {
	var text strings.Builder
	if p.File != "" {
		text.WriteString(p.File)
		if p.Line > 0 {
			fmt.Fprintf(&text, ":%d", p.Line)
			if p.Column > 0 {
				fmt.Fprintf(&text, ":%d", p.Column)
			}
		}
		text.WriteString(": ")
	}
	text.WriteString(p.Message)
	for line := range strings.Lines(p.Detail) {
		text.WriteString("\n    " + strings.TrimRight(line, "\r\n"))
	}
	return text.String()
}
