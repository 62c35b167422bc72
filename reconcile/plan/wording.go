package plan

import "github.com/damperhq/damper/internal/value"

// Labeler tells what an ID stands for.
type Labeler interface {
	Label(id string) (string, bool)
}

// Labelled puts names and addresses in place of IDs, and of the values that are yet to come from a resource.
func Labelled(names Labeler, v value.Value) value.Value {
	if name, ok := names.Label(v.Text()); ok && v.Kind() == value.KindString {
		return value.String(name)
	}
	if v.IsExisting() {
		return value.String(value.Concat(v).Text())
	}
	if v.Ref() != "" {
		return value.String("(new " + v.Ref() + ")")
	}
	return v.Transform(func(part value.Value) value.Value { return Labelled(names, part) })
}

// Parting returns what a reviewer has to read of an object whose deletion needs approval, such as the script that it will run.
func (c *Change) Parting() []Difference {
	if c.Action != Delete || !c.Destructive || c.Kind == nil || c.Have == nil {
		return nil
	}
	var fields []Difference
	for i := range c.Kind.Fields {
		if field := &c.Kind.Fields[i]; field.Reviewed && !c.Have.Properties.Get(field.Name).IsEmpty() {
			fields = append(fields, Difference{Field: field, New: c.Have.Properties.Get(field.Name)})
		}
	}
	return fields
}
