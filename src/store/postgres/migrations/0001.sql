-- `record` is the whole record. The other columns repeat what it is found by.

CREATE TABLE store (
    header json NOT NULL,
    migrations bigint NOT NULL
);

CREATE TABLE users (
    id bytea PRIMARY KEY,
    email text COLLATE "C" NOT NULL UNIQUE,
    domain text COLLATE "C" NOT NULL GENERATED ALWAYS AS (split_part(email, '@', 2)) STORED,
    identity bytea UNIQUE,
    workspace bytea NOT NULL,
    workspace_admin boolean NOT NULL,
    active_operator boolean NOT NULL,
    record json NOT NULL
);
CREATE INDEX ON users (domain, email);
CREATE INDEX ON users (workspace, email);
CREATE INDEX ON users (workspace) WHERE workspace_admin;
CREATE INDEX ON users (id) WHERE active_operator;

CREATE TABLE workspaces (
    id bytea PRIMARY KEY,
    record json NOT NULL
);

CREATE TABLE erasures (
    user_id bytea PRIMARY KEY,
    deleted_at json NOT NULL
);

CREATE TABLE links (
    hash bytea PRIMARY KEY,
    holder bytea NOT NULL,
    id bytea NOT NULL,
    issued_by bytea,
    expires_at timestamptz NOT NULL,
    record json NOT NULL
);
CREATE INDEX ON links (holder, id);
CREATE INDEX ON links (issued_by);
CREATE INDEX ON links (expires_at);

CREATE TABLE sessions (
    hash bytea PRIMARY KEY,
    user_id bytea NOT NULL,
    id bytea NOT NULL,
    expires_at timestamptz NOT NULL,
    record json NOT NULL
);
CREATE INDEX ON sessions (user_id, id);
CREATE INDEX ON sessions (expires_at);

CREATE TABLE guesses (
    key bytea PRIMARY KEY,
    expires_at timestamptz NOT NULL,
    record json NOT NULL
);
CREATE INDEX ON guesses (expires_at);

CREATE TABLE tokens (
    user_id bytea,
    id bytea,
    expires_at timestamptz,
    record json NOT NULL,
    -- Of a grant's refresh tokens.
    family bytea UNIQUE,
    refresh json,
    PRIMARY KEY (user_id, id)
);
CREATE INDEX ON tokens (expires_at);

CREATE TABLE bearers (
    hash bytea PRIMARY KEY,
    user_id bytea NOT NULL,
    token bytea NOT NULL,
    place bigint GENERATED ALWAYS AS IDENTITY,
    record json NOT NULL,
    FOREIGN KEY (user_id, token) REFERENCES tokens ON DELETE CASCADE
);
CREATE INDEX ON bearers (user_id, token, place);

CREATE TABLE successors (
    user_id bytea,
    token bytea,
    spent bytea,
    expires_at timestamptz NOT NULL,
    record json NOT NULL,
    PRIMARY KEY (user_id, token, spent),
    FOREIGN KEY (user_id, token) REFERENCES tokens ON DELETE CASCADE
);
CREATE INDEX ON successors (expires_at);

CREATE TABLE codes (
    hash bytea PRIMARY KEY,
    user_id bytea NOT NULL,
    token bytea NOT NULL,
    expires_at timestamptz NOT NULL,
    record json NOT NULL
);
CREATE INDEX ON codes (user_id, token);
CREATE INDEX ON codes (expires_at);

CREATE TABLE clients (
    id text COLLATE "C" PRIMARY KEY,
    expires_at timestamptz,
    record json NOT NULL
);
CREATE INDEX ON clients (expires_at);

CREATE TABLE registrations (
    network text COLLATE "C" PRIMARY KEY,
    expires_at timestamptz,
    record json NOT NULL
);
CREATE INDEX ON registrations (expires_at);

CREATE TABLE controllers (
    user_id bytea PRIMARY KEY,
    documents bytea[] NOT NULL,
    record json NOT NULL
);
CREATE INDEX ON controllers USING gin (documents);

CREATE TABLE documents (
    hash bytea PRIMARY KEY,
    content bytea NOT NULL
);

CREATE TABLE quotas (
    user_id bytea PRIMARY KEY,
    record json NOT NULL
);

CREATE TABLE audit_blocks (
    id bytea PRIMARY KEY,
    shelf bigint NOT NULL,
    user_id bytea NOT NULL,
    workspace bytea NOT NULL,
    oldest bytea NOT NULL,
    tags text[] NOT NULL,
    -- With its changes.
    bytes bigint NOT NULL,
    head json NOT NULL,
    sealed bytea NOT NULL
);
CREATE INDEX ON audit_blocks (shelf, id);
CREATE INDEX ON audit_blocks (user_id, shelf, id);
CREATE INDEX ON audit_blocks (workspace, shelf, id);

CREATE TABLE audit_changes (
    block bytea REFERENCES audit_blocks ON DELETE CASCADE,
    number bigint,
    fate json NOT NULL,
    sealed bytea NOT NULL,
    PRIMARY KEY (block, number)
);

-- The sum of audit_blocks.bytes. There is no row for a whole shelf, since every writer would wait for it.
CREATE TABLE audit_usage (
    shelf bigint,
    user_id bytea,
    bytes bigint NOT NULL,
    PRIMARY KEY (shelf, user_id)
);

CREATE FUNCTION count_audit_bytes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'INSERT' THEN
        UPDATE audit_usage SET bytes = bytes - OLD.bytes WHERE shelf = OLD.shelf AND user_id = OLD.user_id;
    END IF;
    IF TG_OP = 'DELETE' THEN
        DELETE FROM audit_usage WHERE shelf = OLD.shelf AND user_id = OLD.user_id AND bytes = 0;
    ELSE
        INSERT INTO audit_usage VALUES (NEW.shelf, NEW.user_id, NEW.bytes)
        ON CONFLICT (shelf, user_id) DO UPDATE SET bytes = audit_usage.bytes + NEW.bytes;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER count_audit_bytes AFTER INSERT OR UPDATE OR DELETE ON audit_blocks
FOR EACH ROW EXECUTE FUNCTION count_audit_bytes();

CREATE TABLE runs (
    user_id bytea,
    id bytea,
    expires_at timestamptz NOT NULL,
    record json NOT NULL,
    report bytea,
    PRIMARY KEY (user_id, id)
);
CREATE INDEX ON runs (expires_at);

CREATE TABLE files (
    id bytea PRIMARY KEY,
    user_id bytea NOT NULL,
    whole boolean NOT NULL,
    listed boolean NOT NULL,
    footprint bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    record json NOT NULL
);
CREATE INDEX ON files (user_id, id);
CREATE INDEX ON files (expires_at);

CREATE TABLE chunks (
    file bytea REFERENCES files ON DELETE CASCADE,
    position bigint,
    sealed bytea NOT NULL,
    PRIMARY KEY (file, position)
);
-- What is sealed does not compress.
ALTER TABLE chunks ALTER sealed SET STORAGE EXTERNAL;

CREATE TABLE exports (
    id bytea PRIMARY KEY,
    workspace bytea NOT NULL,
    name text COLLATE "C" NOT NULL,
    user_id bytea NOT NULL,
    next_due timestamptz,
    record json NOT NULL,
    program bytea NOT NULL,
    UNIQUE (workspace, name)
);
CREATE INDEX ON exports (user_id);
CREATE INDEX ON exports (next_due);

CREATE TABLE export_allowances (
    workspace bytea PRIMARY KEY,
    record json NOT NULL
);
