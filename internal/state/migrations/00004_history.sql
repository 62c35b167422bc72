-- +goose Up
CREATE TABLE serials (
    id          BIGINT PRIMARY KEY, -- there is one row
    last_change BIGINT NOT NULL,    -- grows with every write to boards and history
    last_event  BIGINT NOT NULL,
    last_sync   BIGINT NOT NULL     -- the ticket of the latest request to sync all stacks
);

CREATE TABLE boards (
    stack       TEXT PRIMARY KEY REFERENCES stacks (name) ON DELETE CASCADE,
    last_change BIGINT NOT NULL,
    last_sync   BIGINT NOT NULL,
    suspension  BYTEA, -- sealed api.Suspension
    detail      BYTEA  -- sealed Detail
);

CREATE TABLE history (
    id    BIGINT PRIMARY KEY,
    stack TEXT NOT NULL, -- which may be gone
    body  BYTEA NOT NULL -- sealed api.Event
);
CREATE INDEX history_by_stack ON history (stack, id);

CREATE TABLE credentials (
    digest  TEXT PRIMARY KEY, -- of the secret, which is not kept
    token   TEXT NOT NULL,    -- the name of the token that it is or came from, or ''
    expires BIGINT NOT NULL,  -- in Unix seconds, or 0
    body    BYTEA NOT NULL    -- sealed Credential
);
