package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	callTimeout   = time.Minute
	largestAnswer = 256 << 20
)

// Client calls the API.
type Client struct {
	URL       string
	Token     string
	Header    http.Header       // may be nil
	Transport http.RoundTripper // nil for the default
}

// StackPath returns the path of a stack, for Get and Post.
func StackPath(name string) string { return "/stacks/" + url.PathEscape(name) }

// Get reads the document at a path under Prefix. A refusal is an *Error.
func (c *Client) Get(ctx context.Context, path string, answer any) error {
	return c.call(ctx, http.MethodGet, path, nil, answer)
}

// Post sends a request to a path under Prefix. A refusal is an *Error.
func (c *Client) Post(ctx context.Context, path string, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPost, path, body, answer)
}

func (c *Client) call(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+Prefix+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, c.Header)
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the token is for this URL alone
	response, err := (&http.Client{Transport: c.Transport, Timeout: callTimeout, CheckRedirect: stay}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, largestAnswer))
	if response.StatusCode != http.StatusOK {
		refusal := &Error{Status: response.StatusCode}
		if decoder.Decode(refusal) != nil || refusal.Message == "" {
			refusal.Message = fmt.Sprintf("%s answers %s", c.URL, response.Status)
		}
		return refusal
	}
	if err := decoder.Decode(answer); err != nil {
		return fmt.Errorf("%s does not answer as Damper's API does: %w", c.URL, err)
	}
	return nil
}
