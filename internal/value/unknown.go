package value

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// unknown is what can be said of a value that is not known.
type unknown struct {
	ref, sketch string
	// recipe is a digest of what the value is computed from. It is never shown, since secrets go into it.
	recipe string
	// comparable makes the value equal to any other with its ref and recipe.
	comparable bool
}

const existingPrefix = "="

// Existing returns a value that has been settled somewhere out of sight, such as the ID of an object
// in a cloud that is not asked. name is what it is shown as, and scope tells apart two of one name.
func Existing(scope, name string) Value {
	return Value{kind: KindUnknown, data: unknown{ref: existingPrefix + name, recipe: scope}, partial: true}
}

// Part returns the value under a key of an unknown value that has a Ref.
func (v Value) Part(key string) Value {
	u, _ := v.data.(unknown)
	return Value{kind: KindUnknown, data: unknown{ref: u.ref + "." + key, recipe: u.recipe}, partial: true}
}

// IsExisting reports whether v came from Existing, or is a part of such a value.
func (v Value) IsExisting() bool { return strings.HasPrefix(v.Ref(), existingPrefix) }

// placeholder stands for an unknown value in text.
func (v Value) placeholder() string {
	if name, ok := strings.CutPrefix(v.Ref(), existingPrefix); ok && !v.tainted {
		return "(" + name + ")"
	}
	return Placeholder
}

// Following notes what an unknown value is computed from, unless it says so already.
func (v Value) Following(inputs ...Value) Value {
	if u, ok := v.data.(unknown); ok && u.ref == "" && u.recipe == "" {
		u.recipe = recipeOf(inputs...)
		v.data = u
	}
	return v
}

// Comparable returns v with its unknown parts equal to those that are computed in the same way.
// That holds between two revisions of a template. It does not between a template and a cloud.
func (v Value) Comparable() Value {
	if u, ok := v.data.(unknown); ok {
		u.comparable = true
		v.data = u
	} else if v.partial {
		return v.Transform(Value.Comparable)
	}
	return v
}

func (u unknown) equal(other unknown) bool {
	if u.comparable || other.comparable {
		return u.ref == other.ref && u.recipe == other.recipe
	}
	return u.ref != "" && u.ref == other.ref
}

func recipeOf(inputs ...Value) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(List(inputs...).Reveal().withRecipes().Key())))
}

func (v Value) withRecipes() Value {
	if u, ok := v.data.(unknown); ok {
		return Strings("\x00", u.ref, u.recipe)
	}
	if v.partial {
		return v.Transform(Value.withRecipes)
	}
	return v
}
