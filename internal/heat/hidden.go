package heat

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
	"github.com/damperhq/damper/internal/yaml"
)

// The sections of an environment that hold values.
const (
	parametersSection = "parameters"
	defaultsSection   = "parameter_defaults"
)

// heatsMask is what Heat shows in place of a hidden value.
const heatsMask = "******"

// hiding keeps the values of hidden parameters out of a Folder, and finds what the operator supplies in their place.
type hiding struct {
	*Folder
	Options
	stack  string
	top    value.Value
	nested []value.Value

	decrypted  value.Value
	references value.Value // the parameters of the stack's entry in damper.yaml
	faults     diag.List
}

func declaration(template value.Value, name string) value.Value {
	return template.Get(parametersSection).Get(name)
}

// isHidden takes any value that is not empty or zero for true, as Heat does.
func isHidden(declared value.Value) bool {
	hidden := declared.Get("hidden")
	return !hidden.IsEmpty() && !slices.Contains([]string{"False", "0"}, hidden.PythonText().Text()) || hidden.Text() == "False"
}

func hasHiddenDefault(declared value.Value) bool {
	return isHidden(declared) && !declared.Get("default").IsEmpty()
}

func (f *Folder) withoutHiddenDefaults(file string, template value.Value) value.Value {
	for _, parameter := range template.Get(parametersSection).Entries() {
		if hasHiddenDefault(parameter.Value) {
			template = template.With(parametersSection, template.Get(parametersSection).With(parameter.Key, parameter.Value.Without("default")))
			f.Notes = append(f.Notes, fmt.Sprintf("the default of the hidden parameter %s is left out of %s", parameter.Key, file))
		}
	}
	return template
}

// split returns the values of an environment that may be in git. It goes by the templates and
// not only by the mask, since old releases of Heat mask nothing, and later ones miss some.
func (h *hiding) split(environment value.Value) (open value.Value, err error) {
	if err := h.decrypt(); err != nil {
		return value.Null, err
	}
	for _, section := range []string{parametersSection, defaultsSection} {
		kept := value.Map()
		for _, entry := range environment.Get(section).Entries() {
			hides := func(template value.Value) bool { return isHidden(declaration(template, entry.Key)) }
			encrypted := slices.ContainsFunc(environment.Get("encrypted_param_names").Items(), value.String(entry.Key).Equal)
			switch {
			case entry.Value.IsNull():
			case entry.Value.Text() == heatsMask:
				h.supply(section, entry.Key, value.Null)
			case encrypted || hides(h.top) || slices.ContainsFunc(h.nested, hides):
				h.supply(section, entry.Key, entry.Value)
			default:
				kept = kept.With(entry.Key, entry.Value)
			}
		}
		open = open.With(section, kept)
	}
	for _, parameter := range h.top.Get(parametersSection).Entries() {
		name := parameter.Key
		if hasHiddenDefault(parameter.Value) && environment.Get(parametersSection).Get(name).IsNull() && environment.Get(defaultsSection).Get(name).IsNull() {
			h.supply(parametersSection, name, parameter.Value.Get("default"))
		}
	}
	return open, h.faults.Err()
}

func (h *hiding) decrypt() error {
	if h.Encrypted == nil {
		return nil
	}
	document, err := yaml.Parse(encryptedFile, h.Encrypted)
	if err != nil {
		return err
	}
	if h.decrypted, err = h.Decrypt.Open(document); err == nil && !h.decrypted.HasSecret() {
		return errors.New("the environment file goes into git, so encrypt it with sops first")
	}
	return err
}

var unfitForSecret = regexp.MustCompile(`[^\w.-]`)

// supply finds the value of a hidden parameter. known is null if Heat masks it.
func (h *hiding) supply(section, name string, known value.Value) {
	declares := func(template value.Value) bool { return !declaration(template, name).IsNull() }
	// damper.yaml sets only the parameters of the top template.
	topOnly := section == parametersSection || !slices.ContainsFunc(h.nested, declares)
	given := h.decrypted.Get(section).Get(name)
	if given.IsNull() && topOnly {
		given = h.decrypted.Get(parametersSection).Get(name)
	}
	switch secret := unfitForSecret.ReplaceAllString(h.stack+"."+name, "_"); {
	case !given.IsEmpty() && !given.HasSecret():
		h.faults.Add(fmt.Errorf("parameter %s is hidden, and the SOPS file has it in the clear", name))
		return
	case !given.IsNull():
	case !topOnly:
		h.faults.Add(fmt.Errorf("parameter %s is hidden, and nested templates take it from %s; give it there in a SOPS file, with --environment", name, defaultsSection))
		return
	case !declares(h.top), h.references.Has(name): // nothing would use it
		return
	default:
		var err error
		if given, err = h.Secret(secret); err != nil {
			h.faults.Add(fmt.Errorf("parameter %s is hidden, so supply its value as the secret %s, or in a SOPS file with --environment: %w", name, secret, err))
			return
		}
		h.references = h.references.With(name, value.Map().With("from_secret", value.String(secret)))
		h.Secrets = append(h.Secrets, secret)
	}
	if known.IsNull() {
		h.supplied[name] = given
	} else if known.Kind() == value.KindString && known.Text() != given.Reveal().PythonText().Text() {
		h.faults.Add(fmt.Errorf("the value that is supplied for the hidden parameter %s is not the one that Heat has", name))
	}
}
