-- One schema for SQLite and Postgres. SQLite keeps bytes unchanged in a BYTEA column.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    kind TEXT NOT NULL,
    goal TEXT NOT NULL,
    repository TEXT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    seconds DOUBLE PRECISION NOT NULL DEFAULT 0,
    outcome TEXT NOT NULL DEFAULT 'unfinished',
    category TEXT NOT NULL DEFAULT '',
    headline TEXT NOT NULL DEFAULT '',
    tokens BIGINT NOT NULL DEFAULT 0,
    cost DOUBLE PRECISION NOT NULL DEFAULT 0,
    last_seq INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX runs_by_time ON runs (started);
CREATE INDEX runs_by_tenant ON runs (tenant, started);

CREATE TABLE results (
    run TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    last_seq INTEGER NOT NULL,
    body TEXT NOT NULL
);

CREATE TABLE records (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    type TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, seq)
);

CREATE TABLE raws (
    ref TEXT PRIMARY KEY,
    size BIGINT NOT NULL,
    lines BIGINT NOT NULL
);

CREATE TABLE raw_parts (
    ref TEXT NOT NULL REFERENCES raws ON DELETE CASCADE,
    part INTEGER NOT NULL,
    newlines_before BIGINT NOT NULL,
    newlines_through BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (ref, part)
);

CREATE TABLE run_raws (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    ref TEXT NOT NULL REFERENCES raws,
    PRIMARY KEY (run, ref)
);
CREATE INDEX run_raws_by_ref ON run_raws (ref);

CREATE TABLE memories (
    tenant TEXT NOT NULL,
    repository TEXT NOT NULL,
    id TEXT NOT NULL,
    run TEXT REFERENCES runs ON DELETE CASCADE,
    created DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, repository, id)
);
CREATE INDEX memories_by_run ON memories (run)
