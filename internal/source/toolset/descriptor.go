package toolset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/diag"
	"github.com/toolrack/toolrack/internal/sandbox/jslib/traits"
	"github.com/toolrack/toolrack/internal/textfile"
)

// A descriptor is the JSON file beside an Octopus function or a Twinit class.
type descriptor struct {
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`

	TwinitName        string   `json:"_name"`
	TwinitDescription string   `json:"_description"`
	UserType          string   `json:"_userType"`
	ToolClass         string   `json:"_toolClass"`
	Namespaces        []string `json:"_namespaces"`
}

// readDescriptor completes a listing from its descriptor, if it has one.
func readDescriptor(dir string, l *listing) *diag.Problem {
	style := traits.Of(l.Style)
	if !style.StoredFunction && !style.ClassDescriptor {
		return nil
	}
	file := strings.TrimSuffix(l.File, path.Ext(l.File)) + ".json"
	content, err := os.ReadFile(filepath.Join(dir, file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	content = textfile.Decode(content)
	var d descriptor
	if err == nil {
		err = json.Unmarshal(content, &d)
	}
	problem := &diag.Problem{File: file}
	switch {
	case err != nil:
		problem.Message = fmt.Sprintf("the descriptor of %s cannot be read: %v", l.Name, err)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			problem.Line = 1 + bytes.Count(content[:min(int(syntax.Offset), len(content))], []byte("\n"))
		}
	case approvalKey(content) != "":
		problem.Message = fmt.Sprintf("a descriptor cannot ask for approval, so %s would run unasked. Remove %s, and set approval = true under [tools.%[1]s] in toolrack.toml",
			l.Name, approvalKey(content))
	case style.ClassDescriptor:
		l.Description = cmp.Or(l.Description, d.TwinitDescription)
		l.Namespaces = d.Namespaces
		problem.Message = d.disagreement(l.ClassName)
	default:
		if l.Description = d.Description; len(d.InputSchema) > 0 && string(d.InputSchema) != "null" {
			var compact bytes.Buffer
			_ = json.Compact(&compact, d.InputSchema) // it has been parsed
			l.InputSchema = compact.Bytes()
			problem.Message = l.makePortable()
		}
	}
	if problem.Message == "" {
		return nil
	}
	return problem
}

// approvalKey returns the key by which a descriptor tries to ask for approval, or "".
func approvalKey(content []byte) string {
	var members map[string]any
	_ = json.Unmarshal(content, &members) // it has been parsed
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if value := members[key]; (value == true || value == "always" || value == "manager") && approvalPattern().MatchString(key) {
			return key
		}
	}
	return ""
}

var approvalPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^_?((need|requir|ask)[\w-]*)?(ap+r?or?val|confirmation)`)
})

func (d descriptor) disagreement(class string) string {
	if d.TwinitName != d.UserType || d.TwinitName != d.ToolClass {
		return fmt.Sprintf("_name, _userType and _toolClass must be the same, and are %q, %q and %q", d.TwinitName, d.UserType, d.ToolClass)
	}
	if d.ToolClass != class && class != "default" {
		return fmt.Sprintf("_toolClass is %q, and the class is named %s", d.ToolClass, class)
	}
	return ""
}
