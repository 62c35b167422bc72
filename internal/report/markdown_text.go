package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Users' text reaches Markdown through code, prose and diffLine alone. Escaping would not do: forges
// look for mentions, references and links in the rendered text, and spare only code. No line starts
// with such text either, since GitLab runs a line that starts with a slash as a command.

// longestText keeps one name or message from taking up a comment.
const longestText = 600

func clip(text string) string {
	if letters := []rune(Printable(text)); len(letters) > longestText {
		return string(letters[:longestText]) + "…"
	}
	return Printable(text)
}

var backticks = regexp.MustCompile("`+")

// delimiter returns more backticks than text has in a row, and at least least.
func delimiter(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func fence(text string) string { return delimiter(text, 3) }

func code(text string) string {
	text = clip(text)
	ticks := delimiter(text, 1)
	if len(ticks) > 1 || strings.TrimSpace(text) != text || text == "" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// plainWord means nothing to any forge. Seven hexadecimal digits could be a commit.
var (
	plainWord = regexp.MustCompile(`^[("]?([A-Za-z]+(['-][A-Za-z]+)*|IPv[46]|\d{1,6}(-\d{1,6})?)[")]*[.,:;?]?$`)
	hashLike  = regexp.MustCompile(`[A-Fa-f]{7}`)
	wrapped   = regexp.MustCompile(`^(\(?)(.+?)(\)?[.,:;]?)$`)
)

// prose sets a message as a sentence, with all but its plain words as code.
func prose(text string) string {
	words := strings.Fields(clip(text))
	for i, word := range words {
		if !plainWord.MatchString(word) || hashLike.MatchString(word) {
			parts := wrapped.FindStringSubmatch(word)
			words[i] = parts[1] + code(parts[2]) + parts[3]
		}
	}
	return strings.Join(words, " ")
}

func diffLine(sign byte, text string) string {
	return strings.TrimRight(string(sign)+" "+clip(text), " ") + "\n"
}

// section is a part of a comment that stays whole with any number of its items. With none, it is left out.
type section struct {
	open, close string
	items       []string
	fenced      bool
}

// block is a section whose items are lines of a diff.
func block(open string, items []string, end string) section {
	ticks := fence(strings.Join(items, ""))
	return section{open: open + ticks + "diff\n", items: items, close: ticks + "\n\n" + end, fenced: true}
}

func (s section) String() string {
	if len(s.items) == 0 {
		return ""
	}
	return s.open + strings.Join(s.items, "") + s.close
}

// within returns the section with as many of its first items as fit into size bytes.
func (s section) within(size int) string {
	if whole := s.String(); len(whole) <= size {
		return whole
	}
	more := func(n int) string {
		if s.fenced {
			return fmt.Sprintf("# and %d more\n", n)
		}
		return fmt.Sprintf("- and %d more\n", n)
	}
	size -= len(s.open + more(len(s.items)) + s.close)
	kept := 0
	for ; len(s.items[kept]) <= size; kept++ { // they do not all fit
		size -= len(s.items[kept])
	}
	if size < 0 {
		return ""
	}
	s.items = append(slices.Clone(s.items[:kept]), more(len(s.items)-kept))
	return s.String()
}

func render(sections []section) string {
	var text strings.Builder
	for _, s := range sections {
		text.WriteString(s.String())
	}
	return text.String()
}

// fit renders sections in size bytes. Earlier ones come first, but none takes all that is left from the rest.
func fit(sections []section, size int) string {
	var text strings.Builder
	rest := len(render(sections))
	for _, s := range sections {
		rest -= len(s.String())
		left := size - text.Len()
		text.WriteString(s.within(max(left-rest, left*2/3)))
	}
	return text.String()
}
