package runner

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// maxCall bounds the arguments of one call of ctx.
const maxCall = 4 << 20

// relay is a second shell beside the script, which carries the calls of ctx. No socket is opened: only the owner of
// the attempt's folder can call, and sshd need not allow forwarding.
//
// A caller writes its process ID, the number of its arguments and the arguments, each ended by NUL, to calls/ID,
// and its ID to the pipe calls/queue. The relay prints that file. Damper answers with commands that write
// calls/ID.text, and then a word to the pipe calls/ID.done.
type relay struct {
	*process
	calls  *bufio.Reader
	folder string
}

// reply is an answer to ctx: text to print, text to fail with, or a file to save at the path that is the text.
type reply struct {
	outcome    string
	text, file string
}

func startRelay(m machine, parent, stack, file, script string) (*relay, error) {
	p, err := m.start("exec sh")
	if err != nil {
		return nil, err
	}
	complaint := make(chan streamEnd, 1)
	go func() {
		var end streamEnd
		for end.last = range lines(p.stderr) {
			continue
		}
		complaint <- end
	}()

	mark := rand.Text()
	steps := []string{put(file, script), put("bin/ctx", kitText("ctx")), "chmod 700 bin/ctx " + quote(file)}
	modules, _ := fs.Glob(kit, "kit/cloudify/*.py")
	for _, module := range modules {
		steps = append(steps, put("python/cloudify/"+path.Base(module), kitText("cloudify/"+path.Base(module))))
	}
	// A colon would split PATH.
	folder := "stack-" + url.QueryEscape(stack)
	_, _ = fmt.Fprintf(p.stdin, "parent=%s stack=%s attempt=.damper-%s\n%s%s || exit\nprintf '\\n%%s\\n' %s\"$PWD\"\n",
		quote(parent), quote(folder), rand.Text(), kitText("relay.sh"), strings.Join(steps, " &&\n"), mark)

	r := &relay{process: p, calls: bufio.NewReaderSize(p.stdout, maxLine)}
	for { // past whatever the user's start-up files print
		line, err := r.calls.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, fmt.Errorf("the script's folder could not be set up%s", (<-complaint).reason())
		}
		if folder, ok := strings.CutPrefix(string(line), mark); ok {
			r.folder = strings.TrimSuffix(folder, "\n")
			return r, nil
		}
	}
}

// serve answers calls until it cannot, and says why.
func (r *relay) serve(s *scope) error {
	for {
		caller, args, err := r.next()
		if err != nil {
			return err
		}
		answer, call := s.answer(args), "calls/"+caller
		code := put(call+".text", answer.text)
		if answer.outcome == "save" {
			code += " && " + put(call+".file", answer.file)
		}
		// Opening the pipe both ways does not wait for a caller that has died.
		if _, err := fmt.Fprintf(r.stdin, "{ %s && echo %s || echo; } 1<>%s.done\n", code, answer.outcome, call); err != nil {
			return errRelayLost
		}
	}
}

var errRelayLost = errors.New("ctx lost its connection")

func (r *relay) next() (caller string, args []string, err error) {
	budget := maxCall
	field := func() string {
		var text []byte
		for err == nil {
			part, failure := r.calls.ReadSlice(0)
			text, budget = append(text, part...), budget-len(part)
			switch {
			case budget < 0:
				err = fmt.Errorf("a call of ctx is larger than %d MiB", maxCall>>20)
			case failure == nil:
				return string(text[:len(text)-1])
			case !errors.Is(failure, bufio.ErrBufferFull):
				err = errRelayLost
			}
		}
		return ""
	}
	number := func() uint64 {
		n, failure := strconv.ParseUint(field(), 10, 32)
		if err == nil && failure != nil {
			err = errors.New("a call of ctx is garbled")
		}
		return n
	}
	caller = strconv.FormatUint(number(), 10)
	for count := number(); count > 0 && err == nil; count-- {
		args = append(args, field())
	}
	return caller, args, err
}

// drain waits until the relay has cleaned up and gone, which it does when its input is closed.
func (r *relay) drain() { _, _ = io.Copy(io.Discard, r.calls) }
