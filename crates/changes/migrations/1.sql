-- File contents by their SHA-256, compressed with LZ4.
CREATE TABLE blobs (
    hash TEXT NOT NULL UNIQUE,
    data BLOB NOT NULL
) STRICT;

-- Each path as it was last seen. A path is relative to the project, or else absolute.
CREATE TABLE baseline (
    path TEXT PRIMARY KEY,
    stamp TEXT NOT NULL, -- While this stays the same, so does the file. Empty if that is not certain.
    state TEXT NOT NULL  -- JSON, or null for what undo does not cover
) STRICT, WITHOUT ROWID;

CREATE TABLE checkpoints (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    origin TEXT NOT NULL, -- JSON, or null for changes that were made outside Deskgate
    overlapped INTEGER NOT NULL
) STRICT;

CREATE TABLE changes (
    number INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    path TEXT NOT NULL,
    before TEXT NOT NULL, -- JSON, or null for nothing
    after TEXT NOT NULL,
    PRIMARY KEY (number, path)
) STRICT, WITHOUT ROWID;

CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
