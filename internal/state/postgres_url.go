package state

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

var (
	notAFolder = regexp.MustCompile(`(?i)://|^\s*postgres(ql)?:|(^|\s)(host|dbname|password)\s*=`)
	// unmistakable is a URL in which no part of a password can pass for a host or a database.
	unmistakable = regexp.MustCompile(`^postgres(ql)?://([^@/?#]*@)?[^@#]*$`)
	// It quotes nothing, since any part of a URL that is misread may be the password.
	errBadURL = errors.New("the state's URL is not valid: write postgres://USER@HOST:PORT/DATABASE?sslmode=MODE, with %-escapes for any of @ / ? # % in a password")
)

// IsURL reports whether a state's location is meant as a database and not as a folder. If so, it may hold a password.
func IsURL(location string) bool { return notAFolder.MatchString(location) }

// parseURL also returns a name for the database that is safe to show.
func parseURL(text string) (config *pgx.ConnConfig, name string, err error) {
	text = strings.TrimSpace(text)
	parsed, err := url.Parse(text)
	if err != nil || !unmistakable.MatchString(text) {
		return nil, "", errBadURL
	}
	if config, err = pgx.ParseConfig(text); err != nil {
		return nil, "", explainURL(parsed)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	place := net.JoinHostPort(config.Host, fmt.Sprint(config.Port))
	if strings.HasPrefix(config.Host, "/") {
		return config, fmt.Sprintf("postgres://%s@/%s?host=%s", config.User, config.Database, config.Host), nil
	}
	return config, fmt.Sprintf("postgres://%s@%s/%s", config.User, place, config.Database), nil
}

// explainURL has pgx say what is wrong with a URL from which the passwords are gone.
func explainURL(parsed *url.URL) error {
	query := parsed.Query()
	query.Del("password")
	query.Del("sslpassword")
	bare := url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: cmp.Or(parsed.Path, "/"), RawQuery: query.Encode()}
	if _, err := pgx.ParseConfig(bare.String()); err != nil {
		return fmt.Errorf("the state's URL is not valid: %w", err)
	}
	return errBadURL
}
