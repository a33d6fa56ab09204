package testrun

import (
	"encoding/xml"
	"strconv"
	"strings"
	"time"
)

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTotals
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr"`
	Time    string        `xml:"time,attr"`
	Skipped *struct{}     `xml:"skipped"`
	Failure *junitFailure `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', 3, 64) }

func totals(name string, d time.Duration, files ...*File) junitTotals {
	counts := tally(files...)
	skipped := counts[Skipped] + counts[Todo]
	return junitTotals{Name: name, Tests: counts[Passed] + counts[Failed] + skipped, Failures: counts[Failed], Skipped: skipped, Time: seconds(d)}
}

// JUnit gives the report as the XML that CI systems read, with a test suite for each file.
func (r *Report) JUnit() ([]byte, error) {
	all := junitSuites{junitTotals: totals("toolrack", r.Duration, r.Files...)}
	for _, file := range r.Files {
		suite := junitSuite{junitTotals: totals(file.Path, file.Duration, file)}
		for _, c := range file.reported() {
			entry := junitCase{Class: file.Path, Name: file.title(c), File: file.Path, Time: seconds(c.Duration), Output: c.Output}
			if c.Status == Failed {
				message, _, _ := strings.Cut(c.Failures[0].Message, "\n")
				entry.Failure = &junitFailure{Message: message, Text: c.explanation()}
			} else if c.Status != Passed {
				entry.Skipped = &struct{}{}
			}
			suite.Cases = append(suite.Cases, entry)
		}
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}
