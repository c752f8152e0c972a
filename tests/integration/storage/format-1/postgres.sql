SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.count_audit_bytes() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.audit_blocks (
    id bytea NOT NULL,
    shelf bigint NOT NULL,
    user_id bytea NOT NULL,
    workspace bytea NOT NULL,
    oldest bytea NOT NULL,
    tags text[] NOT NULL,
    bytes bigint NOT NULL,
    head json NOT NULL,
    sealed bytea NOT NULL
);
CREATE TABLE public.audit_changes (
    block bytea NOT NULL,
    number bigint NOT NULL,
    fate json NOT NULL,
    sealed bytea NOT NULL
);
CREATE TABLE public.audit_usage (
    shelf bigint NOT NULL,
    user_id bytea NOT NULL,
    bytes bigint NOT NULL
);
CREATE TABLE public.bearers (
    hash bytea NOT NULL,
    user_id bytea NOT NULL,
    token bytea NOT NULL,
    place bigint NOT NULL,
    record json NOT NULL
);
ALTER TABLE public.bearers ALTER COLUMN place ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.bearers_place_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.chunks (
    file bytea NOT NULL,
    "position" bigint NOT NULL,
    sealed bytea NOT NULL
);
ALTER TABLE ONLY public.chunks ALTER COLUMN sealed SET STORAGE EXTERNAL;
CREATE TABLE public.clients (
    id text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp with time zone,
    record json NOT NULL
);
CREATE TABLE public.codes (
    hash bytea NOT NULL,
    user_id bytea NOT NULL,
    token bytea NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.controllers (
    user_id bytea NOT NULL,
    documents bytea[] NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.documents (
    hash bytea NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.erasures (
    user_id bytea NOT NULL,
    deleted_at json NOT NULL
);
CREATE TABLE public.export_allowances (
    workspace bytea NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.exports (
    id bytea NOT NULL,
    workspace bytea NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    user_id bytea NOT NULL,
    next_due timestamp with time zone,
    record json NOT NULL,
    program bytea NOT NULL
);
CREATE TABLE public.files (
    id bytea NOT NULL,
    user_id bytea NOT NULL,
    whole boolean NOT NULL,
    listed boolean NOT NULL,
    footprint bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.guesses (
    key bytea NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.links (
    hash bytea NOT NULL,
    holder bytea NOT NULL,
    id bytea NOT NULL,
    issued_by bytea,
    expires_at timestamp with time zone NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.quotas (
    user_id bytea NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.registrations (
    network text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp with time zone,
    record json NOT NULL
);
CREATE TABLE public.runs (
    user_id bytea NOT NULL,
    id bytea NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    record json NOT NULL,
    report bytea
);
CREATE TABLE public.sessions (
    hash bytea NOT NULL,
    user_id bytea NOT NULL,
    id bytea NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.store (
    header json NOT NULL,
    migrations bigint NOT NULL
);
CREATE TABLE public.successors (
    user_id bytea NOT NULL,
    token bytea NOT NULL,
    spent bytea NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.tokens (
    user_id bytea NOT NULL,
    id bytea NOT NULL,
    expires_at timestamp with time zone,
    record json NOT NULL,
    family bytea,
    refresh json
);
CREATE TABLE public.users (
    id bytea NOT NULL,
    email text NOT NULL COLLATE pg_catalog."C",
    domain text GENERATED ALWAYS AS (split_part(email, '@'::text, 2)) STORED NOT NULL COLLATE pg_catalog."C",
    identity bytea,
    workspace bytea NOT NULL,
    workspace_admin boolean NOT NULL,
    active_operator boolean NOT NULL,
    record json NOT NULL
);
CREATE TABLE public.workspaces (
    id bytea NOT NULL,
    record json NOT NULL
);
INSERT INTO public.audit_blocks VALUES ('\x00000000000000000000000000000001', 0, '\x00000000000000000000000000000001', '\x00000000000000000000000000000001', '\x00000000000000000000000000000001', '{tag1}', 1062, '{"id":"00000000000000000000000000000001","oldest":"00000000000000000000000000000001","user":"00000000000000000000000000000001","workspace":"00000000000000000000000000000001","shelf":"changes","tags":["tag1"]}', '\xe59058a9a71475ff3e4866535cee229848714c9dc5d9faa6886b2723e4b4a898d54cdf');
INSERT INTO public.audit_blocks VALUES ('\x00000000000000000000000000000002', 1, '\x00000000000000000000000000000001', '\x00000000000000000000000000000001', '\x00000000000000000000000000000002', '{tag0}', 1034, '{"id":"00000000000000000000000000000002","oldest":"00000000000000000000000000000002","user":"00000000000000000000000000000001","workspace":"00000000000000000000000000000001","shelf":"attempts","tags":["tag0"]}', '\x636f6e74656e74');
INSERT INTO public.audit_changes VALUES ('\x00000000000000000000000000000001', 0, '{"outcome":"unknown"}', '\x72657175657374');
INSERT INTO public.audit_changes VALUES ('\x00000000000000000000000000000002', 0, '{"outcome":"unknown"}', '\x72657175657374');
INSERT INTO public.audit_usage VALUES (0, '\x00000000000000000000000000000001', 1062);
INSERT INTO public.audit_usage VALUES (1, '\x00000000000000000000000000000001', 1034);
INSERT INTO public.bearers OVERRIDING SYSTEM VALUE VALUES ('\x221f8af2372a95064f2ef7d7712216a9ab46e7ef98482fd237e106f83eaa7569', '\x00000000000000000000000000000001', '\x00000000000000000000000000000001', 1, '{"user":"00000000000000000000000000000001","token":"00000000000000000000000000000001","expires_at":null}');
INSERT INTO public.bearers OVERRIDING SYSTEM VALUE VALUES ('\xe084a105a7b7d599b8346d3cba5ac51b756d7e29c7ef77fd9eff31fdeae31389', '\x00000000000000000000000000000001', '\x00000000000000000000000000000002', 2, '{"user":"00000000000000000000000000000001","token":"00000000000000000000000000000002","expires_at":"2027-01-15T08:03:20Z"}');
INSERT INTO public.bearers OVERRIDING SYSTEM VALUE VALUES ('\xa7911cdfdc28e6a1867e359ba426081aacfa692fdeb3e978d2a68dd924fa8c3e', '\x00000000000000000000000000000001', '\x00000000000000000000000000000002', 3, '{"user":"00000000000000000000000000000001","token":"00000000000000000000000000000002","expires_at":"2027-01-15T08:03:20Z"}');
INSERT INTO public.chunks VALUES ('\x00000000000000000000000000000001', 0, '\x612c62');
INSERT INTO public.clients VALUES ('client1', NULL, '{"id":"client1","name":"Client","redirect_uris":["https://client.example/back"],"secret":null,"expires_at":null}');
INSERT INTO public.codes VALUES ('\xb253668f6b59f1ff28522831931e4d3c5a3de533965af22e961735437c0172cb', '\x00000000000000000000000000000001', '\x00000000000000000000000000000002', '2027-01-15 08:01:40+00', '{"grant":{"id":"00000000000000000000000000000002","user":"00000000000000000000000000000001","label":"zero \u0000 and ☃","access":{"level":"read","secrets":false},"management":false,"client":{"id":"client1","host":"client.example","audience":"https://sz.example/mcp"},"created_at":"2027-01-15T08:00:02Z","expires_at":null,"last_used_at":null},"redirect_uri":"","challenge":"df3f619804a92fdb4057192dc43dd748ea778adc52bc498ce80524c014b81119","expires_at":"2027-01-15T08:01:40Z","redeemed":true}');
INSERT INTO public.controllers VALUES ('\x00000000000000000000000000000001', '{"\\xe2a7c264de4b37997ea909b195d8a7c901b3b33b34b61ac1a492f5307ef80cbc"}', '{"revision":"00000000000000000000000000000001","label":"Lab","host":"controller.example","port":8443,"username":"admin","password":"sHyLPh58mpiGU/V58m+u1f/98SmH0VZyxyUVhOnfLhWUbog=","pins":["df3f619804a92fdb4057192dc43dd748ea778adc52bc498ce80524c014b81119"],"logon_refused":false,"ticket":{"value":"AAAAAAAAAAAAAAAAAAAAAQ==","minted_at":"2027-01-15T08:00:00Z","api_version":"v13_1","release":"7.1"},"documents":{"wsg":{"hash":"e2a7c264de4b37997ea909b195d8a7c901b3b33b34b61ac1a492f5307ef80cbc","fetched_at":"2027-01-15T08:00:00Z"}},"checkup":null}');
INSERT INTO public.documents VALUES ('\xe2a7c264de4b37997ea909b195d8a7c901b3b33b34b61ac1a492f5307ef80cbc', '\x7b2273776167676572223a2022322e30227d');
INSERT INTO public.erasures VALUES ('\x00000000000000000000000000000002', '"2027-01-15T08:00:00Z"');
INSERT INTO public.export_allowances VALUES ('\x00000000000000000000000000000001', '{"day":"2027-01-15","used":1,"limit":null}');
INSERT INTO public.exports VALUES ('\x00000000000000000000000000000001', '\x00000000000000000000000000000001', 'export1', '\x00000000000000000000000000000001', '2027-01-15 08:00:01+00', '{"id":"00000000000000000000000000000001","workspace":"00000000000000000000000000000001","name":"export1","creator":"00000000000000000000000000000001","format":"csv","schedule":"0 * * * *","time_zone":"UTC","next_due":"2027-01-15T08:00:01Z","created_at":"2027-01-15T08:00:00Z","history":[{"run":"00000000000000000000000000000002","scheduled":false,"started_at":"2027-01-15T08:00:00Z","lease_until":"2027-01-15T08:00:10Z","end":null}]}', '\x70726f6772616d');
INSERT INTO public.files VALUES ('\x00000000000000000000000000000001', '\x00000000000000000000000000000001', true, true, 16387, '2027-01-15 08:01:40+00', '{"id":"00000000000000000000000000000001","owner":"00000000000000000000000000000001","run":"00000000000000000000000000000001","export":null,"access":{"level":"read","secrets":false},"name":"bmFtZQ==","size":3,"sha256":"17eb70034b5b71092521d184c5e7b069d47de657e51aef2be11a00c115036943","expires_at":"2027-01-15T08:01:40Z"}');
INSERT INTO public.guesses VALUES ('\x1bc5d0e3df0ea12c4d0078668d14924f95106bbe173e196de50fe13a900b0937', '2027-01-15 09:00:00+00', '{"count":1,"expires_at":"2027-01-15T09:00:00Z"}');
INSERT INTO public.links VALUES ('\x433ebf5bc03dffa38536673207a21281612cef5faa9bc7a4d5b9be2fdb12cf1a', '\x00000000000000000000000000000000', '\x00000000000000000000000000000001', '\x00000000000000000000000000000001', '2027-01-15 08:01:40+00', '{"id":"00000000000000000000000000000001","purpose":{"account":{"email":"new@example.com"}},"issued_by":"00000000000000000000000000000001","expires_at":"2027-01-15T08:01:40Z"}');
INSERT INTO public.quotas VALUES ('\x00000000000000000000000000000001', '{"day":"2027-01-15","used_that_day":1,"used_that_month":1,"limits":{"daily":null,"monthly":null}}');
INSERT INTO public.registrations VALUES ('192.0.2.1/32', '2027-01-15 09:00:00+00', '{"network":"192.0.2.1/32","batches":[["2027-01-15T08:00:00Z",1]]}');
INSERT INTO public.runs VALUES ('\x00000000000000000000000000000001', '\x00000000000000000000000000000001', '2027-01-15 08:01:40+00', '{"id":"00000000000000000000000000000001","user":"00000000000000000000000000000001","access":{"level":"read","secrets":false},"client":"Client","started_at":"2027-01-15T08:00:00Z","lease_until":"2027-01-15T08:00:10Z","cancel_requested":true,"ended":null,"expires_at":"2027-01-15T08:01:40Z"}', '\x7265706f7274');
INSERT INTO public.sessions VALUES ('\x88185d128d9922e0e6bcd32b07b6c7f20f27968eab447a1d8d1cdf250f79f7d3', '\x00000000000000000000000000000001', '\x00000000000000000000000000000001', '2027-01-15 08:01:41+00', '{"id":"00000000000000000000000000000001","user":"00000000000000000000000000000001","expires_at":"2027-01-15T08:01:41Z"}');
INSERT INTO public.store VALUES ('{"format":1,"data_key":"R3LTm1bMw3GJjOYMjmU/qHtpbpenc5pG2Trz/R5RIVPQrkEafyLe1hoE3tkMhy5vOjVrEgYyDug2aXu1"}', 1);
INSERT INTO public.successors VALUES ('\x00000000000000000000000000000001', '\x00000000000000000000000000000002', '\x390b36a09502b05d4f8c27aea2636c6b7fd05b27d742ed32074ffea1f888ebe4', '2027-01-15 08:00:10+00', '{"sealed":"p5Ec39wo5qGGfjWbpCYIGqz6aS/es+l40qaN2ST6jD4=","expires_at":"2027-01-15T08:00:10Z"}');
INSERT INTO public.tokens VALUES ('\x00000000000000000000000000000001', '\x00000000000000000000000000000001', NULL, '{"id":"00000000000000000000000000000001","user":"00000000000000000000000000000001","label":"zero \u0000 and ☃","access":{"level":"read","secrets":false},"management":false,"client":null,"created_at":"2027-01-15T08:00:01Z","expires_at":null,"last_used_at":null}', NULL, NULL);
INSERT INTO public.tokens VALUES ('\x00000000000000000000000000000001', '\x00000000000000000000000000000002', '2027-01-15 08:05:00+00', '{"id":"00000000000000000000000000000002","user":"00000000000000000000000000000001","label":"zero \u0000 and ☃","access":{"level":"read","secrets":false},"management":false,"client":{"id":"client1","host":"client.example","audience":"https://sz.example/mcp"},"created_at":"2027-01-15T08:00:02Z","expires_at":"2027-01-15T08:05:00Z","last_used_at":null}', '\x1561ade0621c5acf44b780521f95a1e0b19b4e5032945b860c4032fc28a3a23b', '{"family":"1561ade0621c5acf44b780521f95a1e0b19b4e5032945b860c4032fc28a3a23b","newest":"21548c66b44347d877e7b405a250121cda87cd494b122f0324f7df3b6cd75f86"}');
INSERT INTO public.users VALUES ('\x00000000000000000000000000000001', 'user1@example.com', DEFAULT, '\xb40711a88c7039756fb8a73827eabe2c0fe5a0346ca7e0a104adc0fc764f528d', '\x00000000000000000000000000000001', true, true, '{"id":"00000000000000000000000000000001","email":"user1@example.com","password_hash":null,"identity":"b40711a88c7039756fb8a73827eabe2c0fe5a0346ca7e0a104adc0fc764f528d","workspace":"00000000000000000000000000000001","workspace_admin":true,"operator":true,"suspended":false,"created_at":"2027-01-15T08:00:00Z"}');
INSERT INTO public.workspaces VALUES ('\x00000000000000000000000000000001', '{"name":"Campus"}');
SELECT pg_catalog.setval('public.bearers_place_seq', 3, true);
ALTER TABLE ONLY public.audit_blocks
    ADD CONSTRAINT audit_blocks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.audit_changes
    ADD CONSTRAINT audit_changes_pkey PRIMARY KEY (block, number);
ALTER TABLE ONLY public.audit_usage
    ADD CONSTRAINT audit_usage_pkey PRIMARY KEY (shelf, user_id);
ALTER TABLE ONLY public.bearers
    ADD CONSTRAINT bearers_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (file, "position");
ALTER TABLE ONLY public.clients
    ADD CONSTRAINT clients_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.codes
    ADD CONSTRAINT codes_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.controllers
    ADD CONSTRAINT controllers_pkey PRIMARY KEY (user_id);
ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (user_id);
ALTER TABLE ONLY public.export_allowances
    ADD CONSTRAINT export_allowances_pkey PRIMARY KEY (workspace);
ALTER TABLE ONLY public.exports
    ADD CONSTRAINT exports_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.exports
    ADD CONSTRAINT exports_workspace_name_key UNIQUE (workspace, name);
ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.guesses
    ADD CONSTRAINT guesses_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.quotas
    ADD CONSTRAINT quotas_pkey PRIMARY KEY (user_id);
ALTER TABLE ONLY public.registrations
    ADD CONSTRAINT registrations_pkey PRIMARY KEY (network);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (user_id, id);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.successors
    ADD CONSTRAINT successors_pkey PRIMARY KEY (user_id, token, spent);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_family_key UNIQUE (family);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (user_id, id);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_email_key UNIQUE (email);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_identity_key UNIQUE (identity);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT workspaces_pkey PRIMARY KEY (id);
CREATE INDEX audit_blocks_shelf_id_idx ON public.audit_blocks USING btree (shelf, id);
CREATE INDEX audit_blocks_user_id_shelf_id_idx ON public.audit_blocks USING btree (user_id, shelf, id);
CREATE INDEX audit_blocks_workspace_shelf_id_idx ON public.audit_blocks USING btree (workspace, shelf, id);
CREATE INDEX bearers_user_id_token_place_idx ON public.bearers USING btree (user_id, token, place);
CREATE INDEX clients_expires_at_idx ON public.clients USING btree (expires_at);
CREATE INDEX codes_expires_at_idx ON public.codes USING btree (expires_at);
CREATE INDEX codes_user_id_token_idx ON public.codes USING btree (user_id, token);
CREATE INDEX controllers_documents_idx ON public.controllers USING gin (documents);
CREATE INDEX exports_next_due_idx ON public.exports USING btree (next_due);
CREATE INDEX exports_user_id_idx ON public.exports USING btree (user_id);
CREATE INDEX files_expires_at_idx ON public.files USING btree (expires_at);
CREATE INDEX files_user_id_id_idx ON public.files USING btree (user_id, id);
CREATE INDEX guesses_expires_at_idx ON public.guesses USING btree (expires_at);
CREATE INDEX links_expires_at_idx ON public.links USING btree (expires_at);
CREATE INDEX links_holder_id_idx ON public.links USING btree (holder, id);
CREATE INDEX links_issued_by_idx ON public.links USING btree (issued_by);
CREATE INDEX registrations_expires_at_idx ON public.registrations USING btree (expires_at);
CREATE INDEX runs_expires_at_idx ON public.runs USING btree (expires_at);
CREATE INDEX sessions_expires_at_idx ON public.sessions USING btree (expires_at);
CREATE INDEX sessions_user_id_id_idx ON public.sessions USING btree (user_id, id);
CREATE INDEX successors_expires_at_idx ON public.successors USING btree (expires_at);
CREATE INDEX tokens_expires_at_idx ON public.tokens USING btree (expires_at);
CREATE INDEX users_domain_email_idx ON public.users USING btree (domain, email);
CREATE INDEX users_id_idx ON public.users USING btree (id) WHERE active_operator;
CREATE INDEX users_workspace_email_idx ON public.users USING btree (workspace, email);
CREATE INDEX users_workspace_idx ON public.users USING btree (workspace) WHERE workspace_admin;
CREATE TRIGGER count_audit_bytes AFTER INSERT OR DELETE OR UPDATE ON public.audit_blocks FOR EACH ROW EXECUTE FUNCTION public.count_audit_bytes();
ALTER TABLE ONLY public.audit_changes
    ADD CONSTRAINT audit_changes_block_fkey FOREIGN KEY (block) REFERENCES public.audit_blocks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.bearers
    ADD CONSTRAINT bearers_user_id_token_fkey FOREIGN KEY (user_id, token) REFERENCES public.tokens(user_id, id) ON DELETE CASCADE;
ALTER TABLE ONLY public.chunks
    ADD CONSTRAINT chunks_file_fkey FOREIGN KEY (file) REFERENCES public.files(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.successors
    ADD CONSTRAINT successors_user_id_token_fkey FOREIGN KEY (user_id, token) REFERENCES public.tokens(user_id, id) ON DELETE CASCADE;
