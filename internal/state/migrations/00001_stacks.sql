-- +goose Up
CREATE TABLE stacks (
    name     TEXT PRIMARY KEY,
    epoch    BIGINT NOT NULL, -- of the lease that wrote last
    body     BYTEA,           -- sealed Stack
    source   BYTEA,           -- sealed files of the last good revision
    status   BYTEA,           -- sealed Status
    approval BYTEA            -- sealed Approval
);

CREATE TABLE records (
    mark    TEXT PRIMARY KEY,
    stack   TEXT NOT NULL REFERENCES stacks (name),
    address TEXT NOT NULL,
    type    TEXT NOT NULL,
    id      TEXT NOT NULL,
    body    BYTEA NOT NULL -- sealed Record
);
CREATE INDEX records_by_stack ON records (stack);
CREATE INDEX records_by_id ON records (id);

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    body BYTEA NOT NULL
);
