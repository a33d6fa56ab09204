package toolset

import (
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/build/bundle"
	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/host/guard"
)

// lacks warns of each import that is not supported, and once of each grant that is missing and that known does not name.
func lacks(needs []bundle.Need, g *guard.Guard, known []diag.Problem) []diag.Problem {
	var problems []diag.Problem
	for _, need := range needs {
		problem := diag.Problem{Warning: true, File: need.File, Line: need.Line}
		if need.Kind == "import" {
			problem.Message = need.Words[0] + " is not supported in the sandbox. It can be imported, but using it throws"
			problems = append(problems, problem)
			continue
		}
		denial := g.WouldDeny(need.Kind, need.Words)
		// A variable with a fallback is missed only if .env sets it.
		if denial == nil || need.Optional && g.CheckVariable(need.Words[0]) == nil {
			continue
		}
		problem.Message = denial.Message("this appears to need more than is granted: the tool")
		same := problem.Message
		if denial.Grant != nil {
			same = guard.Command(*denial.Grant)
		}
		names := func(p diag.Problem) bool { return strings.HasSuffix(p.Message, same) }
		if !slices.ContainsFunc(known, names) && !slices.ContainsFunc(problems, names) {
			problems = append(problems, problem)
		}
	}
	return problems
}
