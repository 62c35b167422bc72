-- +goose Up
CREATE TABLE inboxes (
    mark   TEXT PRIMARY KEY REFERENCES records (mark) ON DELETE CASCADE,
    digest TEXT NOT NULL UNIQUE, -- of the token in the inbox's URL
    server TEXT NOT NULL,        -- the ID of the server that has a job to fetch from it, or ''
    body   BYTEA NOT NULL        -- sealed Inbox
);
CREATE INDEX inboxes_by_server ON inboxes (server);
