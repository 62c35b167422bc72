package yaml

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/damperhq/damper/internal/diag"
	"github.com/damperhq/damper/internal/value"
)

// longestNumber is Python's own limit, and bounds the quadratic work of conversion.
const longestNumber = 4300

func numberTooLong(pos diag.Pos) error {
	return diag.Errorf(pos, "the number has more than %d digits; quote it if it is text", longestNumber)
}

var (
	words = map[string]value.Value{
		"": value.Null, "~": value.Null, "null": value.Null,
		"yes": value.Bool(true), "true": value.Bool(true), "on": value.Bool(true),
		"no": value.Bool(false), "false": value.Bool(false), "off": value.Bool(false),
	}
	integerPattern = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	floatPattern   = regexp.MustCompile(`^(([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
)

// impliedTag returns the type that YAML 1.1 gives to unquoted text. Dates are text, as in Heat.
func impliedTag(text string) string {
	if len(text) <= len("false") {
		lower := strings.ToLower(text)
		if word, ok := words[lower]; ok && (text == strings.ToUpper(text) || text[1:] == lower[1:]) {
			if word.IsNull() {
				return "!!null"
			}
			return "!!bool"
		}
	}
	switch {
	case !strings.ContainsAny(text[:1], "+-.0123456789"):
		return "!!str"
	case integerPattern.MatchString(text):
		return "!!int"
	case floatPattern.MatchString(text):
		return "!!float"
	}
	return "!!str"
}

func scalar(tag, text string, pos diag.Pos) (value.Value, error) {
	var result value.Value
	if (tag == "!!int" || tag == "!!float") && len(text) > longestNumber {
		return value.Null, numberTooLong(pos)
	}
	switch tag {
	case "!!null":
		return value.Null, nil
	case "!!str", "!!timestamp":
		result = value.String(text)
	case "!!bool":
		result = words[strings.ToLower(text)]
	case "!!int":
		result = integer(text)
	case "!!float":
		result = float(text)
	default:
		return value.Null, unknownTag(pos)
	}
	if result.IsNull() {
		return value.Null, diag.Errorf(pos, "the value is not a valid %s; quote it if it is text", tag[2:])
	}
	return result, nil
}

func unknownTag(pos diag.Pos) error {
	return diag.Errorf(pos, "unknown YAML tag; quote a value that starts with !")
}

// sexagesimal splits a number such as -1:30 into its sign and its digits in base 60.
func sexagesimal(text string) (sign int64, digits []string) {
	text, negative := strings.CutPrefix(strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+"), "-")
	if negative {
		return -1, strings.Split(text, ":")
	}
	return 1, strings.Split(text, ":")
}

func integer(text string) value.Value {
	sign, digits := sexagesimal(text)
	base := 10
	if len(digits) == 1 {
		base = 0 // by prefix
	}
	total := new(big.Int)
	for _, digit := range digits {
		n, ok := new(big.Int).SetString(digit, base)
		if !ok {
			return value.Null
		}
		total.Add(total.Mul(total, big.NewInt(60)), n)
	}
	return value.BigInt(total.Mul(total, big.NewInt(sign)))
}

func float(text string) value.Value {
	sign, digits := sexagesimal(strings.NewReplacer(".inf", "inf", ".nan", "nan").Replace(strings.ToLower(text)))
	total := 0.0
	for _, digit := range digits {
		f, err := strconv.ParseFloat(digit, 64)
		if err != nil && !math.IsInf(f, 0) {
			return value.Null
		}
		total = total*60 + f
	}
	return value.Float(total * float64(sign))
}
