package plugin

import (
	"github.com/damperhq/damper/internal/graph"
	"github.com/damperhq/damper/internal/value"
)

var pool = object{
	noun: "pool", nativeType: "Damper::Libvirt::Pool", tasks: []string{"create", "configure", "start"}, defines: "create",
	params: map[string][]string{"name": nil, "path": nil, "capacity": nil},
	properties: func(_ *task, params value.Value) fields {
		return fields{"name": get(params, "name"), "path": get(params, "path")}
	},
	learn: learnPath,
}

var volume = object{
	noun: "volume", nativeType: "Damper::Libvirt::Volume", tasks: []string{"create", "start"}, defines: "create",
	params:     map[string][]string{"name": nil, "path": nil, "pool": nil, "capacity": nil, "allocation": nil, "url": nil, "zero_wipe": nil},
	properties: (*task).volumeProperties,
	learn:      learnPath,
}

var iso9660 = object{
	noun: "seed image", nativeType: "Damper::Libvirt::CloudInit", tasks: []string{"create"}, defines: "create", fills: true,
	params:     map[string][]string{"pool": nil, "volume": nil, "files": nil, "files_raw": nil, "vol_ident": nil, "sys_ident": nil},
	properties: (*task).imageProperties,
}

func learnPath(t *task, params value.Value, made graph.Outcome) value.Value {
	return with(params, "path", t.attribute(made, "path"))
}

func (t *task) volumeProperties(params value.Value) fields {
	if url := get(params, "url"); !url.IsEmpty() { // the download tells the size, whatever capacity says
		return fields{"name": get(params, "name"), "source": fields{"url": url}.value().At(url.Pos())}
	}
	return fields{
		"name": params.Get("name"), "format": value.String("raw"),
		"size": size(t.required(params, "capacity", "volume"), "MiB"), "allocation": size(params.Get("allocation"), "MiB"),
	}
}

func (t *task) imageProperties(params value.Value) fields {
	if system := params.Get("sys_ident"); !system.IsEmpty() {
		t.refuse(system.Pos(), "the param sys_ident is not supported")
	}
	files, named := get(params, "files"), get(params, "files_raw")
	switch {
	case files.IsUnknown() || named.IsUnknown():
		files = unknownFrom(files, named)
	case files.IsEmpty() && named.IsEmpty():
		files = t.required(params, "files", "seed image")
	case t.is(named, "files_raw", value.KindMap) && (files.IsNull() || files.Kind() == value.KindMap):
		files = files.Merge(named.Transform(t.resource))
	}
	return fields{"volume": t.required(params, "volume", "seed image"), "label": get(params, "vol_ident"), "files": files}
}
