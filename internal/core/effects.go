package core

import "github.com/toolrack/toolrack/tool"

// Effects words what a client takes from a tool's annotations. It completes "the tool ...".
func Effects(hints tool.Annotations) string {
	text := "may change or delete"
	switch {
	case hints.ReadOnly:
		text = "only reads"
	case hints.Destructive != nil && !*hints.Destructive:
		text = "only adds"
	}
	if hints.Idempotent {
		text += ", is safe to repeat"
	}
	if hints.OpenWorld != nil && !*hints.OpenWorld {
		text += ", stays within one system"
	}
	return text
}
