package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/schema"
	"github.com/toolrack/toolrack/tool"
)

// The limits that the providers' APIs state in their errors.
const (
	mostOpenAITools    = 128
	mostGeminiTools    = 512
	longestDescription = 1024
)

// Review warns of what a provider would reject in the listed tools, what had to be loosened, and what lacks a description.
func Review(tools []tool.Tool) (problems []diag.Problem) {
	for _, t := range tools {
		for _, finding := range review(t) {
			problems = append(problems, diag.Problem{Warning: true, File: t.Origin.File, Line: t.Origin.Line, Message: t.Name + ": " + finding})
		}
	}
	for _, limit := range []struct {
		provider string
		most     int
	}{{"OpenAI", mostOpenAITools}, {"Gemini", mostGeminiTools}} {
		if len(tools) > limit.most {
			problems = append(problems, diag.Problem{Warning: true, Message: fmt.Sprintf(
				"%s rejects a request with more than %d tools, and there are %d. Send it a part of them", limit.provider, limit.most, len(tools))})
		}
	}
	return problems
}

func review(t tool.Tool) (findings []string) {
	if strings.TrimSpace(t.Description) == "" {
		findings = append(findings, "has no description, so a model cannot tell when to use it")
	}
	if length := utf8.RuneCountInString(t.Description); length > longestDescription {
		findings = append(findings, fmt.Sprintf(
			"its description has %d characters, and some OpenAI and Azure OpenAI models reject more than %d", length, longestDescription))
	}
	var input argument
	if json.Unmarshal(t.InputSchema, &input) == nil {
		findings = append(findings, input.review()...)
	}
	if compiled, err := schema.Compile(t.FullSchema); err == nil {
		_, loosened := compiled.Portable()
		for _, l := range loosened {
			findings = append(findings, fmt.Sprintf("loosened for OpenAI, Anthropic and Gemini, and still validated in full: %s: %s",
				cmp.Or(l.Path, "the input"), l.Message))
		}
	}
	return findings
}

// An argument is a portable schema, as far as a review reads it.
type argument struct {
	Description string
	Properties  map[string]argument
}

func (a argument) review() (findings []string) {
	var undescribed, oddlyNamed []string
	for _, name := range slices.Sorted(maps.Keys(a.Properties)) {
		if a.Properties[name].Description == "" {
			undescribed = append(undescribed, name)
		}
		if strings.ContainsAny(name, ".-") || name[0] >= '0' && name[0] <= '9' {
			oddlyNamed = append(oddlyNamed, name)
		}
	}
	if undescribed != nil {
		findings = append(findings, "arguments with no description: "+strings.Join(undescribed, ", "))
	}
	if oddlyNamed != nil {
		findings = append(findings, "Gemini on Vertex AI may reject an argument's name that has a dot or dash, or starts with a digit: "+
			strings.Join(oddlyNamed, ", "))
	}
	return findings
}
