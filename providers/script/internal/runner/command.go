package runner

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

var logLevels = map[string]string{
	"debug": "debug", "info": "info", "warn": "warning", "warning": "warning", "error": "error", "critical": "error", "exception": "error",
}

// answer carries out one call of the ctx command.
func (s *scope) answer(words []string) reply {
	args, asJSON, err := parseCall(words)
	if err != nil {
		return failure(err)
	}
	var result value.Value
	switch verb := attribute(args[0]); verb {
	case "download_resource", "download_resource_and_render":
		return s.download(verb, args[1:])
	case "abort_operation", "retry_operation":
		if err = s.end(verb == "abort_operation", args[1:]); err == nil {
			err = s.ending // which stops a script that has set -e
		}
	default:
		result, err = s.evaluate(args)
	}
	switch result = result.Reveal(); {
	case err != nil:
		return failure(err)
	case asJSON:
		return reply{outcome: "print", text: result.PythonJSON().Text()}
	case result.IsEmpty(), result.Equal(value.Bool(false)), result.Equal(value.Int(0)):
		return reply{outcome: "print"}
	}
	return reply{outcome: "print", text: plain(result)}
}

func failure(err error) reply { return reply{outcome: "fail", text: "ctx: " + err.Error()} }

func parseCall(words []string) (args []value.Value, asJSON bool, err error) {
	prefix := "@"
	var rest []string
	for i := 0; i < len(words); i++ {
		switch word, hasNext := words[i], i+1 < len(words); {
		case word == "--":
			rest, i = append(rest, words[i+1:]...), len(words)
		case word == "-j", word == "--json-output":
			asJSON = true
		case word == "--json-arg-prefix" && hasNext:
			i, prefix = i+1, words[i+1]
		case strings.HasPrefix(word, "--json-arg-prefix="):
			_, prefix, _ = strings.Cut(word, "=")
		case (word == "-t" || word == "--timeout") && hasNext: // a call waits as long as the operation may
			i++
		default:
			rest = append(rest, word)
		}
	}
	for i, word := range rest {
		arg := value.String(word)
		if text, ok := strings.CutPrefix(word, prefix); ok && arg.UnmarshalJSON([]byte(text)) != nil {
			return nil, false, fmt.Errorf("argument %d begins with %s, but is not JSON", i+1, prefix)
		}
		args = append(args, arg)
	}
	if len(args) == 0 {
		return nil, false, errors.New("say what to do, such as: ctx instance id")
	}
	return args, asJSON, nil
}

func attribute(arg value.Value) string { return strings.ReplaceAll(plain(arg), "-", "_") }

func (s *scope) evaluate(args []value.Value) (value.Value, error) {
	verb, rest := attribute(args[0]), value.List(args[1:]...)
	switch {
	case verb == "logger":
		level, ok := logLevels[attribute(rest.Index(0))]
		if !ok || rest.Len() < 2 {
			return value.Null, errors.New("logger takes debug, info, warning or error, and a message")
		}
		var message []string
		for _, word := range args[2:] {
			message = append(message, plain(word))
		}
		s.log.write(level, strings.Join(message, " "))
		return value.Null, nil
	case verb == "returns":
		if rest.Len() == 0 || !rest.Index(1).IsEmpty() {
			return value.Null, errors.New("returns takes one value")
		}
		err := s.once()
		if err == nil {
			s.returned = rest.Index(0)
		}
		return value.Null, err
	case verb == "operation" && attribute(rest.Index(0)) == "retry":
		return value.Null, s.end(false, args[2:])
	case verb == "get_resource", verb == "get_resource_and_render":
		_, text, err := s.resource(verb, args[1:])
		return value.String(text), err

	// The rest serve the Python module.
	case verb == "_snapshot":
		return s.snapshot(), nil
	case verb == "_store":
		id := plain(rest.Index(0))
		var removed []string
		for _, key := range rest.Index(2).Items() {
			removed = append(removed, plain(key))
		}
		return value.Null, s.store(id, s.runtime[id].Without(removed...).Merge(rest.Index(1)))
	case verb == "_end" && rest.Len() > 0:
		s.returned, s.ending = value.Null, nil
		return value.Null, s.end(plain(rest.Index(0)) == "abort", args[2:])
	}
	return s.walk(args)
}

// walk follows attributes down to a value, or to a map of properties, where one more argument reads and two write.
func (s *scope) walk(args []value.Value) (value.Value, error) {
	var parent value.Value
	current, name := s.tree(), ""
	for i, arg := range args {
		if name == "properties" || name == "runtime_properties" {
			return s.access(parent, name, args[i:])
		}
		if parent, name = current, attribute(arg); !parent.Has(name) {
			return value.Null, fmt.Errorf("%q is not among the attributes here (%s)", plain(arg), strings.Join(parent.Keys(), ", "))
		}
		current = parent.Get(name)
	}
	return current, nil
}

func (s *scope) access(owner value.Value, name string, args []value.Value) (value.Value, error) {
	properties, path := owner.Get(name), plain(args[0])
	switch {
	case len(args) == 1:
		return getPath(properties, path)
	case len(args) > 2:
		return value.Null, errors.New("a property takes one value; quote it")
	case name == "properties":
		return value.Null, errors.New("a node's properties are read-only")
	}
	properties, err := setPath(properties, path, args[1])
	if err != nil {
		return value.Null, err
	}
	return value.Null, s.store(plain(owner.Get("id")), properties)
}

// once fails the operation if the script has already said how it ends.
func (s *scope) once() error {
	if s.ending == nil && s.returned.IsNull() {
		return nil
	}
	s.ending = abort(errors.New("a script may return, abort or retry only once"))
	return s.ending
}

func (s *scope) end(final bool, args []value.Value) error {
	named, err := bind(args, "message", "retry_after")
	if err = cmp.Or(err, s.once()); err != nil {
		return err
	}
	message := "the script asks for another attempt"
	if final {
		message = "the script gave up"
	}
	if v := named["message"]; !v.IsEmpty() {
		message += ": " + plain(v)
	}
	s.ending = &Error{Err: errors.New(message), Abort: final, Asked: !final}
	if v := named["retry_after"]; !v.IsNull() {
		if s.ending.After, err = time.ParseDuration(plain(v) + "s"); err != nil {
			return errors.New("retry_after must be a number of seconds")
		}
	}
	return nil
}

func (s *scope) resource(verb string, args []value.Value) (named map[string]value.Value, text string, err error) {
	names := []string{"resource_path"}
	if strings.HasPrefix(verb, "download") {
		names = append(names, "target_path")
	}
	rendered := strings.HasSuffix(verb, "render")
	if rendered {
		names = append(names, "template_variables")
	}
	if named, err = bind(args, names...); err != nil {
		return nil, "", err
	}
	if named["resource_path"].IsEmpty() {
		return nil, "", fmt.Errorf("%s takes the path of a file of the blueprint", verb)
	}
	name := plain(named["resource_path"])
	data, err := s.job.read(name)
	if err != nil || !rendered {
		return named, string(data), err
	}
	result, err := s.render(name, string(data), named["template_variables"])
	return named, plain(result), err
}

func (s *scope) download(verb string, args []value.Value) reply {
	named, text, err := s.resource(verb, args)
	if err != nil {
		return failure(err)
	}
	target := plain(named["target_path"])
	if named["target_path"].IsEmpty() {
		s.fetched++
		target = path.Join(s.downloads, strconv.Itoa(s.fetched)+"-"+path.Base(plain(named["resource_path"])))
	}
	return reply{outcome: "save", text: target, file: text}
}

// bind names arguments as a Python call would. A map in the last place holds keyword arguments.
func bind(args []value.Value, names ...string) (map[string]value.Value, error) {
	named := map[string]value.Value{}
	if last := len(args) - 1; last >= 0 && args[last].Kind() == value.KindMap {
		for _, entry := range args[last].Entries() {
			if !slices.Contains(names, entry.Key) {
				return nil, fmt.Errorf("there is no argument %q%s", entry.Key, diag.Suggest(entry.Key, names))
			}
			named[entry.Key] = entry.Value
		}
		args = args[:last]
	}
	if len(args) > len(names) {
		return nil, fmt.Errorf("too many arguments; expected %s", strings.Join(names, ", "))
	}
	for i, arg := range args {
		named[names[i]] = arg
	}
	return named, nil
}
