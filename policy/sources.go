package policy

import (
	"path"
	"regexp"
	"strings"

	"github.com/damperhq/damper/internal/diag"
)

// sources finds the line on which a piece of an evaluated script was written. Functions have
// changed the text since, so it is the line most like the piece among those that the script came from.
type sources struct {
	files   map[string][]byte
	lines   map[string][]sourceLine
	found   map[search]sourceLine
	scripts map[string][]script // by resource
}

type sourceLine struct {
	pos  diag.Pos
	text string
}

type search struct {
	passages [2]diag.Pos
	excerpt  string
}

func newSources(files map[string][]byte) sources {
	return sources{files: files, lines: map[string][]sourceLine{}, found: map[search]sourceLine{}}
}

func (s sources) file(name string) []sourceLine {
	if _, split := s.lines[name]; !split {
		var lines []sourceLine
		for text := range strings.Lines(string(s.files[name])) {
			lines = append(lines, sourceLine{diag.Pos{File: name, Line: len(lines) + 1}, strings.TrimRight(text, "\r\n")})
		}
		s.lines[name] = lines
	}
	return s.lines[name]
}

var getFile = regexp.MustCompile(`get_file["']?\s*:\s*["']?([^\s"'},\]]+)`)

// block returns the line at pos and those indented below it, or with no line the whole file.
func (s sources) block(pos diag.Pos) []sourceLine {
	lines := s.file(pos.File)
	if pos.Line == 0 || pos.Line > len(lines) {
		return lines
	}
	indent := func(line sourceLine) int { return len(line.text) - len(strings.TrimLeft(line.text, " \t")) }
	end := pos.Line
	for end < len(lines) && (indent(lines[end]) > indent(lines[pos.Line-1]) || !lines[end].isCode()) {
		end++
	}
	return lines[pos.Line-1 : end]
}

func (l sourceLine) isCode() bool {
	text := strings.TrimSpace(l.text)
	return text != "" && text[0] != '#'
}

func (s sources) find(passages [2]diag.Pos, excerpt string) sourceLine {
	key := search{passages, excerpt}
	if line, ok := s.found[key]; ok {
		return line
	}
	var candidates []sourceLine
	for _, pos := range passages {
		for _, line := range s.block(pos) {
			candidates = append(candidates, line)
			for _, named := range getFile.FindAllStringSubmatch(line.text, -1) {
				candidates = append(candidates, s.file(path.Join(path.Dir(pos.File), named[1]))...)
			}
		}
	}
	s.found[key] = mostAlike(candidates, strings.TrimSpace(excerpt))
	return s.found[key]
}

// mostAlike returns the first line with the whole excerpt, or else the one with its first word and most of the rest.
func mostAlike(lines []sourceLine, excerpt string) (best sourceLine) {
	words := strings.FieldsFunc(excerpt, func(r rune) bool { return strings.ContainsRune(" \t\n\"':=", r) })
	bestScore := 0
	for _, line := range lines {
		if len(words) == 0 || !strings.Contains(line.text, words[0]) || !line.isCode() {
			continue
		}
		if strings.Contains(line.text, excerpt) {
			return line
		}
		score := 0
		for _, word := range words {
			if strings.Contains(line.text, word) {
				score += len(word)
			}
		}
		if score > bestScore {
			best, bestScore = line, score
		}
	}
	return best
}
