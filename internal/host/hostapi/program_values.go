package hostapi

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A script names value n as valueStart, n and valueEnd: two characters for private use.
const (
	valueStart = "\ue000"
	valueEnd   = "\ue001"
)

// insertValues puts values into a script that has been parsed, so that they are text wherever they stand, in quotes or not.
func insertValues(script *syntax.File, values []string) {
	var lists []*[]syntax.WordPart
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.Word:
			lists = append(lists, &node.Parts)
		case *syntax.DblQuoted:
			lists = append(lists, &node.Parts)
		}
	}
	for _, list := range lists {
		var parts []syntax.WordPart
		for _, part := range *list {
			switch part := part.(type) {
			case *syntax.Lit:
				parts = append(parts, splitAtValues(part.Value, values, func(text string) syntax.WordPart { return &syntax.Lit{Value: text} })...)
			case *syntax.SglQuoted:
				parts = append(parts, splitAtValues(part.Value, values, func(text string) syntax.WordPart { return &syntax.SglQuoted{Dollar: part.Dollar, Value: text} })...)
			default:
				parts = append(parts, part)
			}
		}
		*list = parts
	}
}

func splitAtValues(text string, values []string, plain func(string) syntax.WordPart) (parts []syntax.WordPart) {
	for {
		before, rest, _ := strings.Cut(text, valueStart)
		digits, after, _ := strings.Cut(rest, valueEnd)
		index, err := strconv.ParseUint(digits, 10, 31)
		if err != nil || int(index) >= len(values) {
			break
		}
		if before != "" {
			parts = append(parts, plain(before))
		}
		parts, text = append(parts, &syntax.SglQuoted{Value: values[index]}), after
	}
	if text != "" || parts == nil {
		parts = append(parts, plain(text))
	}
	return parts
}
