package userdata

import (
	"encoding/base64"
	"fmt"
	"mime"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/damperhq/damper/internal/value"
)

// Part is one part of a multipart message, headers included. Lines end in LF, as Heat's do.
type Part struct{ text value.Value }

// NewPart wraps content as text/subtype. The subtype and the filename may be empty.
func NewPart(content value.Value, subtype, filename string) Part {
	if content.IsNull() {
		content = value.String("")
	}
	content = unixLines(content)
	charset, encoding := "us-ascii", "7bit"
	if !isASCII(content) {
		charset, encoding, content = "utf-8", "base64", encode(content)
	}
	// cloud-init takes a malformed type for plain text too.
	contentType := mime.FormatMediaType("text/"+subtype, nil)
	if contentType == "" {
		contentType = "text/plain"
	}
	header := fmt.Sprintf("Content-Type: %s; charset=%q\nMIME-Version: 1.0\nContent-Transfer-Encoding: %s\n", contentType, charset, encoding)
	if filename != "" {
		header += "Content-Disposition: " + mime.FormatMediaType("attachment", map[string]string{"filename": filename}) + "\n"
	}
	return Part{value.Concat(value.String(header+"\n"), content)}
}

// Join makes a multipart/mixed message.
func Join(parts []Part) value.Value {
	boundary := freeBoundary(parts)
	var b value.Builder
	b.WriteString("Content-Type: multipart/mixed; boundary=\"" + boundary + "\"\nMIME-Version: 1.0\n")
	for _, part := range parts {
		b.WriteString("\n--" + boundary + "\n")
		b.Write(part.text)
	}
	b.WriteString("\n--" + boundary + "--\n")
	return b.Value()
}

var ownBoundary = regexp.MustCompile(`==damper-\d+==`)

// freeBoundary returns the first of our boundaries that no part contains.
// A random one would change the user data on every pass.
func freeBoundary(parts []Part) string {
	taken := map[string]bool{}
	for _, part := range parts {
		for _, boundary := range ownBoundary.FindAllString(part.text.Reveal().Text(), -1) {
			taken[boundary] = true
		}
	}
	for n := 1; ; n++ {
		if boundary := fmt.Sprintf("==damper-%d==", n); !taken[boundary] {
			return boundary
		}
	}
}

// Split returns the parts of a multipart message, or false for any other text.
// A message that is not known yet stands in for its own parts.
func Split(message value.Value) ([]Part, bool) {
	if message.IsUnknown() {
		return []Part{{message}}, true
	}
	message = unixLines(message)
	text := message.Reveal().Text()
	mediaType, params := field(headerOf(text), "Content-Type")
	if !strings.HasPrefix(mediaType, "multipart/") || params["boundary"] == "" {
		return nil, false
	}

	// mime/multipart cannot say where a part lies, which the secret marks need.
	var parts []Part
	delimiter, start, offset := "--"+params["boundary"], -1, 0
	for line := range strings.Lines(text) {
		at := offset
		offset += len(line)
		line = strings.TrimRight(line, " \t\n")
		if line != delimiter && line != delimiter+"--" {
			continue
		}
		if start >= 0 {
			parts = append(parts, adopt(message.Slice(start, max(start, at-1))))
		}
		if start = offset; line != delimiter {
			return parts, true
		}
	}
	if start < 0 {
		return nil, false
	}
	return append(parts, adopt(message.Slice(start, len(text)))), true
}

// adopt keeps a part as it is, unless it has bytes that cloud-init would garble without base64.
func adopt(part value.Value) Part {
	text := part.Reveal().Text()
	head, _, found := strings.Cut(text, "\n\n")
	header := headerOf(text)
	mediaType, _ := field(header, "Content-Type")
	subtype, isText := strings.CutPrefix(mediaType, "text/")
	if isASCII(part) || !found || !isText {
		return Part{part}
	}
	_, disposition := field(header, "Content-Disposition")
	return NewPart(part.Slice(len(head)+2, len(text)), subtype, disposition["filename"])
}

// headerOf returns nothing for text that does not begin with a header.
func headerOf(text string) mail.Header {
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		return nil
	}
	return message.Header
}

func field(header mail.Header, name string) (string, map[string]string) {
	main, params, _ := mime.ParseMediaType(header.Get(name)) // a malformed field counts as none
	return main, params
}

func isASCII(text value.Value) bool {
	return !strings.ContainsFunc(text.Reveal().Text(), func(r rune) bool { return r > unicode.MaxASCII })
}

func encode(content value.Value) value.Value {
	if content.IsUnknown() {
		return content
	}
	const bytesPerLine = 57
	var lines strings.Builder
	for chunk := range slices.Chunk([]byte(content.Reveal().Text()), bytesPerLine) {
		lines.WriteString(base64.StdEncoding.EncodeToString(chunk) + "\n")
	}
	return value.String(lines.String()).DerivedFrom(content)
}

func unixLines(content value.Value) value.Value {
	text := content.Reveal().Text()
	if content.IsUnknown() || !strings.Contains(text, "\r\n") {
		return content
	}
	var b value.Builder
	start := 0
	for stretch := range strings.SplitSeq(text, "\r\n") {
		if start > 0 {
			b.WriteString("\n")
		}
		b.Write(content.Slice(start, start+len(stretch)))
		start += len(stretch) + len("\r\n")
	}
	return b.Value()
}
