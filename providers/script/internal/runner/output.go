package runner

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync"
)

const (
	maxLine = 64 << 10
	maxLog  = 4 << 20
	// lineCost counts against maxLog for each line, so that short lines are bounded in number too.
	lineCost = 64
)

// logger passes on an attempt's lines, up to a bound. It leaves out whole lines, since a secret cut in two would escape masking.
type logger struct {
	emit  func(level, line string)
	mutex sync.Mutex
	spent int
}

func (l *logger) write(level, text string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for line := range strings.FieldsFuncSeq(text, isLineEnd) {
		if l.emit == nil || l.spent > maxLog {
			return
		}
		if len(line) > maxLine {
			line = leftOut(len(line))
		}
		l.emit(level, line)
		if l.spent += len(line) + lineCost; l.spent > maxLog {
			l.emit("warning", fmt.Sprintf("the rest of the log is left out, after %d MiB", maxLog>>20))
		}
	}
}

// isLineEnd counts a carriage return, with which progress bars redraw themselves.
func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

func leftOut(length int) string { return fmt.Sprintf("(a line of %d bytes is left out)", length) }

// lines yields the lines of a stream that are not empty, until it ends or fails.
func lines(stream io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		reader := bufio.NewReader(stream)
		var line []byte
		for length := 0; ; {
			b, err := reader.ReadByte()
			if err == nil && !isLineEnd(rune(b)) {
				if length++; length <= maxLine {
					line = append(line, b)
				}
				continue
			}
			if length > maxLine {
				line = append(line[:0], leftOut(length)...)
			}
			if length > 0 && !yield(string(line)) || err != nil {
				return
			}
			line, length = line[:0], 0
		}
	}
}
