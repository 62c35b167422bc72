package yaml

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// leadingLines are put before the text, because the library takes its first line for "no line".
const leadingLines = 1

func parseYAML(file, text string, repeats *repeatedKeys) (value.Value, error) {
	reader := treeReader{file: file, repeats: repeats, anchors: map[*yaml.Node]subtree{}}
	documents, err := compose(text)
	if err != nil && !strings.ContainsAny(text, keyMark+questionMark+slashMark) {
		reader.repaired = true
		text, documents, err = composeRepaired(text)
	}
	switch {
	case err != nil:
		line := faultyLine(text, err)
		return value.Null, diag.Errorf(diag.Pos{File: file, Line: line}, "invalid YAML: %s%s", cause(err), invisibleCause(text, line))
	case len(documents) == 0:
		return value.Null, nil
	case len(documents) > 1:
		return value.Null, diag.Errorf(reader.pos(documents[1]), "a second YAML document starts here; a file holds only one")
	}
	tree, err := reader.read(documents[0].Content[0])
	if err != nil {
		return value.Null, err
	}
	return tree.value, nil
}

// compose returns the syntax trees of the first two documents.
func compose(text string) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(strings.Repeat("\n", leadingLines) + text))
	for range 2 {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, &document)
	}
	return documents, nil
}

// Heat accepts three spellings that the library refuses: {key:[x]}, [a?b] and "\/". A repair cannot
// tell where it is in the syntax, so it leaves private-use characters by which it is undone in each scalar.
const (
	keyMark      = "\U0010FFF0"
	questionMark = "\U0010FFF1"
	slashMark    = "\U0010FFF2"
)

var (
	tightKey      = regexp.MustCompile(`([\[{,]\s*[\w.-]+):([\[{])`)
	innerQuestion = regexp.MustCompile(`([^\s\[{,])\?`)
)

func repair(text string) string {
	for range 2 { // in {a:{b:[x]}} the matches overlap
		text = tightKey.ReplaceAllString(text, "${1}"+keyMark+": ${2}")
	}
	text = innerQuestion.ReplaceAllString(text, "${1}"+questionMark)
	return strings.NewReplacer(`\\`, `\\`, `\/`, slashMark).Replace(text)
}

// mostRetreats bounds the lines on which a repair is taken back, each of which costs a parse.
const mostRetreats = 16

var strayColon = regexp.MustCompile(`^yaml: line (\d+): mapping values are not allowed`)

// composeRepaired takes the repair back where it broke text with no quotes, as in "run: jq {a:[1]}".
func composeRepaired(text string) (repaired string, documents []*yaml.Node, err error) {
	repaired = repair(text)
	for retreats := 0; ; retreats++ {
		documents, err = compose(repaired)
		match := strayColon.FindStringSubmatch(fmt.Sprint(err))
		if match == nil || retreats == mostRetreats {
			return repaired, documents, err
		}
		lines := strings.SplitAfter(repaired, "\n")
		number, _ := strconv.Atoi(match[1]) // it is digits
		faulty := &lines[min(max(number-leadingLines, 1), len(lines))-1]
		if !strings.Contains(*faulty, keyMark) {
			return repaired, documents, err
		}
		*faulty = strings.ReplaceAll(*faulty, keyMark+": ", ":")
		repaired = strings.Join(lines, "")
	}
}

var (
	undoQuoted = strings.NewReplacer(keyMark+": ", ":", questionMark, "?", slashMark, "/")
	undoOther  = strings.NewReplacer(keyMark+": ", ":", keyMark, "", questionMark, "?", slashMark, `\/`)
)

func undoRepair(text string, doubleQuoted bool) string {
	if doubleQuoted {
		return undoQuoted.Replace(text)
	}
	return undoOther.Replace(text)
}

// faultyLine finds the first line by which the text fails as it does whole. The library
// names the line where the enclosing block began, which may be hundreds of lines earlier.
func faultyLine(text string, fault error) int {
	var ends []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := compose(text[:ends[i]])
		return err != nil && err.Error() == fault.Error()
	})
}

// invisibleCause points out a no-break space, as pasted from a web page, on the faulty line or the one above.
func invisibleCause(text string, faulty int) string {
	number := 0
	for line := range strings.Lines(text) {
		if number++; (number == faulty || number == faulty-1) && strings.Contains(line, "\u00a0") {
			return fmt.Sprintf(" (line %d has a no-break space, which YAML takes for a letter)", number)
		}
	}
	return ""
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// causes puts the library's commonest complaints, known by how they start, in plain words.
var causes = [][2]string{
	{"did not find expected key", "this line does not fit the map above it; check its indentation and quotes"},
	{"did not find expected '-' indicator", "this line does not fit the list above it; check its indentation"},
	{"did not find expected ',' or ']'", "a [ is not closed, or a comma is missing"},
	{"did not find expected ',' or '}'", "a { is not closed, or a comma is missing"},
	{"did not find expected node content", "a value is missing, or a bracket is not matched"},
	{"did not find expected <document start>", "this line lies outside the document; check its indentation"},
	{"could not find expected ':'", "a key lacks its colon, or the space after it"},
	{"mapping values are not allowed", `unexpected ": "; check the indentation and the line above, or quote the value`},
	{"block sequence entries are not allowed", "a list item must start its own line"},
	{"found character that cannot start any token", "a line is indented with a tab, or a value starts with %, @ or ` and needs quotes"},
	{"found a tab character", "a line is indented with a tab; use spaces"},
	{"found unexpected end of stream", "a quote is not closed"},
	{"found unknown escape character", `unknown escape in double quotes; write \\ or use single quotes`},
	{"unknown anchor", "an alias has no anchor; quote a value that starts with *"},
}

func cause(err error) string {
	complaint := libraryPrefix.ReplaceAllString(err.Error(), "")
	for _, known := range causes {
		if strings.HasPrefix(complaint, known[0]) {
			return known[1]
		}
	}
	return complaint
}
