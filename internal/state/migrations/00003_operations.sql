-- +goose Up
CREATE TABLE operations (
    id    TEXT PRIMARY KEY,
    stack TEXT NOT NULL REFERENCES stacks (name) ON DELETE CASCADE,
    body  BYTEA NOT NULL, -- sealed Operation
    log   BYTEA           -- sealed lines
);
CREATE INDEX operations_by_stack ON operations (stack);

CREATE TABLE instances (
    id   TEXT PRIMARY KEY,
    mark TEXT NOT NULL REFERENCES records (mark) ON DELETE CASCADE, -- of the barrier that opens the instance
    body BYTEA NOT NULL                                             -- sealed NodeInstance
);
CREATE INDEX instances_by_mark ON instances (mark);
