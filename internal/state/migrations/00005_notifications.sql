-- +goose Up
CREATE TABLE notifications (
    target     TEXT PRIMARY KEY,
    told       BIGINT NOT NULL, -- the last event that it is done with
    busy_until BIGINT NOT NULL  -- in Unix milliseconds: a daemon sends the next, or the target rests
);
