package heat

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/damperhq/damper/internal/value"
)

// confirm holds the supplied values of hidden parameters against the properties that Heat built a resource with.
// A mistyped password in user data would show in no plan, and only in the next server that is built.
func (h *Heir) confirm(ctx context.Context, r *resource, wanted value.Value) (err error) {
	var built value.Value
	for _, name := range h.Unconfirmed() {
		secret := h.unconfirmed[name].Reveal().Text()
		for _, field := range wanted.Entries() {
			if secret == "" || !holds(field.Value, secret, true) {
				continue
			}
			if built.IsNull() {
				if built, err = h.api.LastProperties(ctx, r.in.Identity, r.name); err != nil || built.IsNull() {
					return err
				}
			}
			switch had, verbatim := h.withConfig(ctx, built.Get(field.Key)); {
			case holds(had, secret, false):
				delete(h.unconfirmed, name)
			case verbatim:
				return fmt.Errorf("the value that is supplied for the hidden parameter %s is not the one that Heat put into %s", name, field.Key)
			}
		}
	}
	return nil
}

// withConfig follows the ID of a config. verbatim says that a value which went into the property is sure to show in it.
func (h *Heir) withConfig(ctx context.Context, property value.Value) (_ value.Value, verbatim bool) {
	if uuid.Validate(property.Text()) != nil {
		return property, !property.IsNull()
	}
	config, _ := h.api.Config(ctx, property.Text()) // it may be the ID of anything else
	// A cloud-config may quote or fold the value, and a MIME message may encode it.
	return value.List(property, config), strings.HasPrefix(config.Text(), "#!")
}

// holds reports whether text is in any string within v; with masked, in one that has a secret.
func holds(v value.Value, text string, masked bool) bool {
	within := func(item value.Value) bool { return holds(item, text, masked) }
	if v.Kind() == value.KindMap {
		return slices.ContainsFunc(v.Entries(), func(entry value.Entry) bool { return within(entry.Value) })
	}
	if v.Kind() == value.KindList {
		return slices.ContainsFunc(v.Items(), within)
	}
	return strings.Contains(v.Reveal().PythonText().Text(), text) && (!masked || v.HasSecret() && !strings.Contains(v.Text(), text))
}

// Unconfirmed names the hidden parameters whose supplied values are taken on trust.
func (h *Heir) Unconfirmed() []string { return slices.Sorted(maps.Keys(h.unconfirmed)) }
