-- This runs whenever a file is opened for writing, and so adds what a file of an earlier format lacks.
--
-- Times are microseconds since 1970. Each body is JSON and comes last, so that a filter never reads past it.

CREATE TABLE IF NOT EXISTS records (
    target TEXT PRIMARY KEY,
    version INTEGER NOT NULL, -- when it was last written; in format 1, a count
    phase TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS operations (
    key TEXT PRIMARY KEY,
    target TEXT NOT NULL,
    time INTEGER NOT NULL,
    actor TEXT,
    outcome TEXT NOT NULL,
    expires INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX IF NOT EXISTS operations_by_target ON operations (target, time, key);
CREATE INDEX IF NOT EXISTS operations_by_time ON operations (time, key);
CREATE INDEX IF NOT EXISTS operations_by_expiry ON operations (expires);

CREATE TABLE IF NOT EXISTS notices (
    target TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    expires INTEGER, -- null until it has been published
    body TEXT NOT NULL,
    PRIMARY KEY (target, sequence)
) STRICT;
CREATE INDEX IF NOT EXISTS notices_by_expiry ON notices (expires) WHERE expires IS NOT NULL;
-- So that a report reads the few notices that say stuck, and not all.
CREATE INDEX IF NOT EXISTS stuck_notices ON notices (target, sequence) WHERE body GLOB '{"event":"cluster-stuck"*';

CREATE TABLE IF NOT EXISTS exports (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (project, id)
) STRICT;

CREATE TABLE IF NOT EXISTS projects (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS unusables (
    id TEXT PRIMARY KEY,
    received INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX IF NOT EXISTS unusables_by_time ON unusables (received, id);
CREATE INDEX IF NOT EXISTS unusables_by_expiry ON unusables (expires);

CREATE TABLE IF NOT EXISTS imports (
    project TEXT PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE IF NOT EXISTS waits (
    id TEXT PRIMARY KEY,
    expires INTEGER, -- null until it is over
    body TEXT NOT NULL
) STRICT;
CREATE INDEX IF NOT EXISTS waits_by_expiry ON waits (expires) WHERE expires IS NOT NULL;
