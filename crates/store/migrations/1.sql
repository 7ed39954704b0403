CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;

-- What the server keeps for itself, such as the choice of tunnel.
CREATE TABLE memory (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    path TEXT NOT NULL UNIQUE,
    mode TEXT NOT NULL,
    commands TEXT NOT NULL,
    ports TEXT NOT NULL -- JSON list
) STRICT;

CREATE TABLE clients (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    route TEXT NOT NULL,
    scopes TEXT NOT NULL,   -- JSON list
    projects TEXT NOT NULL, -- JSON list of ids, or null for all
    tools TEXT NOT NULL,
    structured INTEGER NOT NULL,
    relays INTEGER NOT NULL,
    revoked INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    oauth_id TEXT,
    seen TEXT NOT NULL      -- JSON
) STRICT;

-- Tokens are kept only as their SHA-256.
CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    client_id TEXT NOT NULL REFERENCES clients ON DELETE CASCADE,
    kind TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    used_at INTEGER,
    session TEXT NOT NULL -- JSON, or null unless it is an OAuth token
) STRICT, WITHOUT ROWID;

CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    client_id TEXT NOT NULL REFERENCES clients ON DELETE CASCADE,
    project_id TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    rule TEXT NOT NULL, -- JSON
    created_at INTEGER NOT NULL,
    expires_at INTEGER
) STRICT;

CREATE TABLE actions (
    id TEXT PRIMARY KEY,
    client_id TEXT NOT NULL,
    project_id TEXT,
    tool TEXT NOT NULL,
    summary TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    idempotency_key TEXT,
    updated_at INTEGER NOT NULL,
    -- Whether an identical call would still join this one.
    joinable INTEGER NOT NULL,
    stage TEXT NOT NULL CHECK (stage IN ('pending', 'running', 'done')),
    -- JSON: the plan and its card while pending, and the result when done.
    detail TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX actions_by_key ON actions (client_id, idempotency_key)
    WHERE idempotency_key IS NOT NULL;
CREATE INDEX actions_open ON actions (updated_at) WHERE joinable OR stage != 'done';

CREATE TABLE activity (
    number INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    project TEXT,
    event TEXT NOT NULL,
    summary TEXT NOT NULL,
    outcome TEXT NOT NULL,
    action TEXT
) STRICT;
