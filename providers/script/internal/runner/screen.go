package runner

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

const (
	// columns is wide enough that no device folds the echo of a line.
	columns   = 4096
	rows      = 24
	maxOutput = 4 << 20
)

// escapes are the codes for colours, window titles and the like.
var escapes = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(?:\a|\x1b\\)`)

// screen is a session with a pseudo-terminal.
type screen struct {
	session    *ssh.Session
	input      io.Writer
	output     *bufio.Reader
	transcript *logger // nil unless store_logs asks for one
	ended      bool
}

// newScreen runs command, or the user's shell if it is empty.
func (t *terminal) newScreen(command string) (*screen, error) {
	session, err := t.client.NewSession()
	if err != nil {
		return nil, fmt.Errorf("open an SSH session: %w", err)
	}
	input, _ := session.StdinPipe()
	output, _ := session.StdoutPipe()
	switch err = session.RequestPty("vt100", rows, columns, nil); {
	case err != nil:
	case command == "":
		err = session.Shell()
	default:
		err = session.Start(command)
	}
	if err != nil {
		session.Close()
		return nil, errors.New("the host refuses to open a terminal")
	}
	s := &screen{session: session, input: input, output: bufio.NewReaderSize(output, maxLine)}
	if t.transcript {
		s.transcript = t.log
	}
	return s, nil
}

// write leaves it to read to notice that the session has ended.
func (s *screen) write(text string) { _, _ = io.WriteString(s.input, text) }

// read answers questions until a prompt shows or the session ends, and returns the lines before it without the echo of sent.
// A prompt counts only on a line that the device has left unfinished.
func (s *screen) read(sent string, c cues, log *logger) ([]string, error) {
	var lines []string
	var raw []byte
	answered := 0 // how much of the line has had its answer
	for total := 0; ; total++ {
		b, err := s.output.ReadByte()
		s.ended = err != nil
		switch {
		case total > maxOutput || len(raw) > maxLine:
			return nil, fmt.Errorf("the output is longer than %d MiB, or has a line longer than %d KiB", maxOutput>>20, maxLine>>10)
		case s.ended, b == '\n', b == '\r':
		case b == '\b':
			raw = raw[:max(len(raw)-1, 0)]
		default:
			raw = append(raw, b)
		}
		finished := s.ended || b == '\n'
		if !finished && s.output.Buffered() > 0 {
			continue
		}

		line := escapes.ReplaceAllString(string(raw), "")
		echo := sent != "" && (strings.HasPrefix(sent, strings.TrimSpace(line)) || finished && strings.HasSuffix(strings.TrimSpace(line), sent))
		if !echo {
			answered = s.respond(line, min(answered, len(line)), c.responses)
		}
		prompted := !finished && !echo && slices.ContainsFunc(c.prompts, func(p string) bool { return strings.Contains(line[answered:], p) })
		if s.transcript != nil && (finished || prompted) {
			s.transcript.write("debug", line)
		}
		if finished && !echo {
			lines = append(lines, line)
			if log != nil {
				log.write("stdout", line)
			}
		}
		if prompted || s.ended {
			return lines, nil
		}
		if finished {
			raw, answered, sent = raw[:0], 0, ""
		}
	}
}

// respond answers the first question in line after start, and returns where that question ends.
func (s *screen) respond(line string, start int, responses []response) int {
	for _, r := range responses {
		if at := strings.Index(line[start:], r.question); at >= 0 {
			s.write(r.answer)
			return start + at + len(r.question)
		}
	}
	return start
}
