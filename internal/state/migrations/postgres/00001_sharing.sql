-- What only a shared state needs. None of it is copied by a move or a backup.

-- +goose Up
CREATE TABLE sealing (
    fingerprint TEXT PRIMARY KEY -- of the key; with this one row the state begins to exist
);

CREATE TABLE tenures (
    id      TEXT PRIMARY KEY,
    process TEXT NOT NULL,
    expires TIMESTAMPTZ NOT NULL,
    duties  JSONB -- a daemon's
);

CREATE TABLE leases (
    stack  TEXT PRIMARY KEY,
    tenure TEXT NOT NULL REFERENCES tenures (id) ON DELETE CASCADE,
    epoch  BIGINT GENERATED ALWAYS AS IDENTITY
);

CREATE TABLE heads (
    origin     TEXT PRIMARY KEY,
    revision   TEXT NOT NULL,
    generation BIGINT NOT NULL
);
