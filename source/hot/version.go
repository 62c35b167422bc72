package hot

import (
	"maps"
	"slices"

	"github.com/damperhq/damper/internal/value"
)

const versionKey = "heat_template_version"

// version is a date, so versions compare as text.
type version string

const (
	icehouse version = "2013-05-23"
	juno     version = "2014-10-16"
	kilo     version = "2015-04-30"
	liberty  version = "2015-10-15"
	mitaka   version = "2016-04-08"
	newton   version = "2016-10-14"
	ocata    version = "2017-02-24"
	pike     version = "2017-09-01"
	queens   version = "2018-03-02"
	rocky    version = "2018-08-31"
	wallaby  version = "2021-04-16"
)

var (
	versions     = []version{icehouse, juno, kilo, liberty, mitaka, newton, ocata, pike, queens, rocky, wallaby}
	versionNames = map[string]version{"newton": newton, "ocata": ocata, "pike": pike, "queens": queens, "rocky": rocky, "wallaby": wallaby}
)

func parseVersion(text string) (version, bool) {
	if v, named := versionNames[text]; named {
		return v, true
	}
	return version(text), slices.Contains(versions, version(text))
}

func versionSpellings() []string {
	spellings := slices.Collect(maps.Keys(versionNames))
	for _, v := range versions {
		spellings = append(spellings, string(v))
	}
	return spellings
}

// function is an intrinsic function. Before since its name is plain data; from until on it is an error.
type function struct {
	since, until version
	// call gets its arguments evaluated. They are never unknown as a whole.
	call func(e *evaluation, args value.Value) (value.Value, error)
	// whole functions are not called until all of their arguments are known.
	whole bool
}

// functions lacks a call for get_file, which the compiler evaluates, and for if, which evaluates only one branch.
var functions = map[string]*function{
	"get_param":           {call: getParam},
	"get_resource":        {call: getResource},
	"get_attr":            {call: getAttr},
	"get_file":            {},
	"resource_facade":     {call: resourceFacade("metadata", "deletion_policy", "update_policy")},
	"list_join":           {call: listJoin},
	"str_replace":         {call: replacement{}.call},
	"repeat":              {since: kilo, call: repeat},
	"digest":              {since: kilo, call: digest, whole: true},
	"str_split":           {since: liberty, call: strSplit, whole: true},
	"map_merge":           {since: mitaka, call: mapMerge},
	"if":                  {since: newton},
	"map_replace":         {since: newton, call: mapReplace, whole: true},
	"yaql":                {since: newton, call: evaluateYAQL},
	"filter":              {since: ocata, call: filter, whole: true},
	"str_replace_strict":  {since: ocata, call: replacement{useAll: true}.call},
	"str_replace_vstrict": {since: pike, call: replacement{useAll: true, notEmpty: true}.call},
	"make_url":            {since: pike, call: makeURL, whole: true},
	"list_concat":         {since: pike, call: listConcat},
	"list_concat_unique":  {since: pike, call: listConcatUnique, whole: true},
	"contains":            {since: pike, call: contains, whole: true},

	"Fn::Select":          {until: liberty, call: cfnSelect},
	"Ref":                 {until: juno, call: cfnRef},
	"Fn::Base64":          {until: juno, call: cfnBase64},
	"Fn::GetAZs":          {until: juno, call: cfnGetAZs},
	"Fn::Join":            {until: juno, call: listJoin},
	"Fn::MemberListToMap": {until: juno, call: cfnMemberListToMap, whole: true},
	"Fn::Replace":         {until: juno, call: cfnReplace},
	"Fn::ResourceFacade":  {until: juno, call: resourceFacade("Metadata", "DeletionPolicy", "UpdatePolicy")},
	"Fn::Split":           {until: juno, call: strSplit, whole: true},
}

// conditionFunctions are all that a condition may use.
var conditionFunctions = map[string]*function{
	"get_param": functions["get_param"],
	"equals":    {call: equals, whole: true},
	"not":       {call: not},
	"and":       {call: connective(false)},
	"or":        {call: connective(true)},
	"yaql":      {since: pike, call: evaluateYAQL},
	"contains":  functions["contains"],
}
