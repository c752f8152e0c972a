SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.count_bytes() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
    BEGIN
        IF TG_OP <> 'INSERT' THEN
            UPDATE totals SET bytes = bytes - OLD.bytes WHERE meter = OLD.meter;
        END IF;
        IF TG_OP <> 'DELETE' THEN
            INSERT INTO totals VALUES (NEW.meter, NEW.bytes)
            ON CONFLICT (meter) DO UPDATE SET bytes = totals.bytes + NEW.bytes;
        END IF;
        IF OLD.meter IS DISTINCT FROM NEW.meter THEN
            DELETE FROM totals WHERE meter = OLD.meter AND bytes = 0;
        END IF;
        RETURN NULL;
    END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.audit_block_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_shelf bytea,
    by_user bytea,
    by_workspace bytea
);
CREATE TABLE public.audit_change_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    parent bytea GENERATED ALWAYS AS (substr(key, 1, 16)) STORED
);
CREATE TABLE public.bearer_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_hash bytea,
    parent bytea GENERATED ALWAYS AS (substr(key, 1, 32)) STORED
);
CREATE TABLE public.chunk_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    parent bytea GENERATED ALWAYS AS (substr(key, 1, 16)) STORED
);
CREATE TABLE public.client_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_expiry bytea
);
CREATE TABLE public.code_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_user bytea,
    by_expiry bytea
);
CREATE TABLE public.controller_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_owner bytea,
    by_wsg bytea,
    by_switchm bytea
);
CREATE TABLE public.document_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea
);
CREATE TABLE public.erasure_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea
);
CREATE TABLE public.export_allowance_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea
);
CREATE TABLE public.export_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_name bytea,
    by_creator bytea,
    by_due bytea,
    by_leased bytea
);
CREATE TABLE public.file_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_owner bytea,
    by_listed bytea,
    by_expiry bytea
);
CREATE TABLE public.guesses_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_expiry bytea
);
CREATE TABLE public.link_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_holder bytea,
    by_issuer bytea,
    by_invitee bytea,
    by_expiry bytea
);
CREATE TABLE public.original_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_expiry bytea
);
CREATE TABLE public.quota_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea
);
CREATE TABLE public.receipt_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_holder bytea,
    by_expiry bytea
);
CREATE TABLE public.registrations_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_expiry bytea
);
CREATE TABLE public.run_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_user bytea,
    by_leased bytea,
    by_expiry bytea
);
CREATE TABLE public.session_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_user bytea,
    by_expiry bytea
);
CREATE TABLE public.store (
    header json NOT NULL,
    migrations bigint NOT NULL
);
CREATE TABLE public.successor_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_expiry bytea,
    parent bytea GENERATED ALWAYS AS (substr(key, 1, 32)) STORED
);
CREATE TABLE public.token_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_family bytea,
    by_expiry bytea
);
CREATE TABLE public.totals (
    meter bytea NOT NULL,
    bytes bigint NOT NULL
);
CREATE TABLE public.undo_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_expiry bytea
);
CREATE TABLE public.user_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea,
    by_email bytea,
    by_domain bytea,
    by_identity bytea,
    by_member bytea,
    by_admin bytea,
    by_operator bytea
);
CREATE TABLE public.workspace_records (
    weight bigint NOT NULL,
    part_bytes bigint DEFAULT 0 NOT NULL,
    bytes bigint GENERATED ALWAYS AS (((weight + part_bytes) + COALESCE(length(content), 0))) STORED,
    key bytea NOT NULL,
    record json NOT NULL,
    content bytea,
    labels text[] NOT NULL,
    meter bytea
);
INSERT INTO public.audit_block_records (weight, part_bytes, key, record, content, labels, meter, by_shelf, by_user, by_workspace) VALUES (900, 127, '\x00000000000000000000000000000001', '{"id":"00000000000000000000000000000001","oldest":"00000000000000000000000000000001","user":"00000000000000000000000000000001","workspace":"00000000000000000000000000000001","shelf":"changes","tags":["tag1"]}', '\x43a357288a98f27a17271b4de739b93b96508e26580d33c6ad7c066e007efec7460b2e', '{tag1}', '\x61756469745f626c6f636b000000000000000000000000000000000001', '\x0000000000000000000000000000000001', '\x000000000000000000000000000000010000000000000000000000000000000001', '\x000000000000000000000000000000010000000000000000000000000000000001');
INSERT INTO public.audit_block_records (weight, part_bytes, key, record, content, labels, meter, by_shelf, by_user, by_workspace) VALUES (900, 127, '\x00000000000000000000000000000002', '{"id":"00000000000000000000000000000002","oldest":"00000000000000000000000000000002","user":"00000000000000000000000000000001","workspace":"00000000000000000000000000000001","shelf":"attempts","tags":["tag0"]}', '\x636f6e74656e74', '{tag0}', '\x61756469745f626c6f636b000100000000000000000000000000000001', '\x0100000000000000000000000000000002', '\x000000000000000000000000000000010100000000000000000000000000000002', '\x000000000000000000000000000000010100000000000000000000000000000002');
INSERT INTO public.audit_change_records (weight, part_bytes, key, record, content, labels, meter) VALUES (120, 0, '\x0000000000000000000000000000000100000000', '["00000000000000000000000000000001",0,{"outcome":"unknown"}]', '\x72657175657374', '{}', NULL);
INSERT INTO public.audit_change_records (weight, part_bytes, key, record, content, labels, meter) VALUES (120, 0, '\x0000000000000000000000000000000200000000', '["00000000000000000000000000000002",0,{"outcome":"unknown"}]', '\x72657175657374', '{}', NULL);
INSERT INTO public.bearer_records (weight, part_bytes, key, record, content, labels, meter, by_hash) VALUES (0, 0, '\x00000000000000000000000000000001000000000000000000000000000000010000000000000000', '[0,"221f8af2372a95064f2ef7d7712216a9ab46e7ef98482fd237e106f83eaa7569",{"user":"00000000000000000000000000000001","token":"00000000000000000000000000000001","expires_at":null}]', NULL, '{}', NULL, '\x221f8af2372a95064f2ef7d7712216a9ab46e7ef98482fd237e106f83eaa7569');
INSERT INTO public.bearer_records (weight, part_bytes, key, record, content, labels, meter, by_hash) VALUES (0, 0, '\x00000000000000000000000000000001000000000000000000000000000000020000000000000000', '[0,"e084a105a7b7d599b8346d3cba5ac51b756d7e29c7ef77fd9eff31fdeae31389",{"user":"00000000000000000000000000000001","token":"00000000000000000000000000000002","expires_at":"2027-01-15T08:03:20Z"}]', NULL, '{}', NULL, '\xe084a105a7b7d599b8346d3cba5ac51b756d7e29c7ef77fd9eff31fdeae31389');
INSERT INTO public.bearer_records (weight, part_bytes, key, record, content, labels, meter, by_hash) VALUES (0, 0, '\x00000000000000000000000000000001000000000000000000000000000000020000000000000001', '[1,"a7911cdfdc28e6a1867e359ba426081aacfa692fdeb3e978d2a68dd924fa8c3e",{"user":"00000000000000000000000000000001","token":"00000000000000000000000000000002","expires_at":"2027-01-15T08:03:20Z"}]', NULL, '{}', NULL, '\xa7911cdfdc28e6a1867e359ba426081aacfa692fdeb3e978d2a68dd924fa8c3e');
INSERT INTO public.chunk_records (weight, part_bytes, key, record, content, labels, meter) VALUES (0, 0, '\x0000000000000000000000000000000100000000', '["00000000000000000000000000000001",0]', '\x612c62', '{}', NULL);
INSERT INTO public.client_records (weight, part_bytes, key, record, content, labels, meter, by_expiry) VALUES (0, 0, '\x636c69656e7431', '{"id":"client1","name":"Client","redirect_uris":["https://client.example/back"],"secret":null,"expires_at":null}', NULL, '{}', NULL, NULL);
INSERT INTO public.code_records (weight, part_bytes, key, record, content, labels, meter, by_user, by_expiry) VALUES (0, 0, '\xb253668f6b59f1ff28522831931e4d3c5a3de533965af22e961735437c0172cb', '["b253668f6b59f1ff28522831931e4d3c5a3de533965af22e961735437c0172cb",{"grant":{"id":"00000000000000000000000000000002","user":"00000000000000000000000000000001","label":"zero \u0000 and ☃","access":{"level":"read","secrets":false},"management":false,"client":{"id":"client1","host":"client.example","audience":"https://sz.example/mcp"},"created_at":"2027-01-15T08:00:02Z","expires_at":null,"last_used_at":null},"redirect_uri":"","challenge":"df3f619804a92fdb4057192dc43dd748ea778adc52bc498ce80524c014b81119","expires_at":"2027-01-15T08:01:40Z","redeemed":true}]', NULL, '{}', NULL, '\x0000000000000000000000000000000100000000000000000000000000000002b253668f6b59f1ff28522831931e4d3c5a3de533965af22e961735437c0172cb', '\x000665172e8e6100b253668f6b59f1ff28522831931e4d3c5a3de533965af22e961735437c0172cb');
INSERT INTO public.controller_records (weight, part_bytes, key, record, content, labels, meter, by_owner, by_wsg, by_switchm) VALUES (0, 0, '\x00000000000000000000000000000001', '{"id":"00000000000000000000000000000001","owner":{"account":"00000000000000000000000000000001"},"revision":"00000000000000000000000000000001","label":"Lab","host":"controller.example","port":8443,"username":"admin","password":"3okudIRIPeJsbggQ8grKGXNLKh78VNbrPdnHge/1X5IaZBo=","pins":["df3f619804a92fdb4057192dc43dd748ea778adc52bc498ce80524c014b81119"],"logon_refused":false,"ticket":{"value":"AAAAAAAAAAAAAAAAAAAAAQ==","minted_at":"2027-01-15T08:00:00Z","api_version":"v13_1","release":"7.1"},"documents":{"wsg":{"hash":"e2a7c264de4b37997ea909b195d8a7c901b3b33b34b61ac1a492f5307ef80cbc","fetched_at":"2027-01-15T08:00:00Z"}},"checkup":null,"had_ticket":false}', NULL, '{}', NULL, '\x0000000000000000000000000000000100000000000000000000000000000001', '\xe2a7c264de4b37997ea909b195d8a7c901b3b33b34b61ac1a492f5307ef80cbc00000000000000000000000000000001', NULL);
INSERT INTO public.document_records (weight, part_bytes, key, record, content, labels, meter) VALUES (0, 0, '\xe2a7c264de4b37997ea909b195d8a7c901b3b33b34b61ac1a492f5307ef80cbc', '"e2a7c264de4b37997ea909b195d8a7c901b3b33b34b61ac1a492f5307ef80cbc"', '\x7b2273776167676572223a2022322e30227d', '{}', NULL);
INSERT INTO public.erasure_records (weight, part_bytes, key, record, content, labels, meter) VALUES (0, 0, '\x00000000000000000000000000000002', '["00000000000000000000000000000002","2027-01-15T08:00:00Z"]', NULL, '{}', NULL);
INSERT INTO public.export_allowance_records (weight, part_bytes, key, record, content, labels, meter) VALUES (0, 0, '\x00000000000000000000000000000001', '["00000000000000000000000000000001",{"day":"2027-01-15","used":1,"limit":null}]', NULL, '{}', NULL);
INSERT INTO public.export_records (weight, part_bytes, key, record, content, labels, meter, by_name, by_creator, by_due, by_leased) VALUES (0, 0, '\x00000000000000000000000000000001', '{"id":"00000000000000000000000000000001","workspace":"00000000000000000000000000000001","name":"export1","creator":"00000000000000000000000000000001","controller":"00000000000000000000000000000001","format":"csv","schedule":"0 * * * *","time_zone":"UTC","next_due":"2027-01-15T08:00:01Z","created_at":"2027-01-15T08:00:00Z","history":[{"run":"00000000000000000000000000000002","scheduled":false,"started_at":"2027-01-15T08:00:00Z","lease_until":"2027-01-15T08:00:10Z","end":null}]}', '\x70726f6772616d', '{}', NULL, '\x000000000000000000000000000000016578706f727431', '\x0000000000000000000000000000000100000000000000000000000000000001', '\x0006651728a7c24000000000000000000000000000000001', '\x00000000000000000000000000000001');
INSERT INTO public.file_records (weight, part_bytes, key, record, content, labels, meter, by_owner, by_listed, by_expiry) VALUES (16387, 0, '\x00000000000000000000000000000001', '{"id":"00000000000000000000000000000001","owner":"00000000000000000000000000000001","run":"00000000000000000000000000000001","export":null,"access":{"level":"read","secrets":false},"name":"bmFtZQ==","size":3,"sha256":"17eb70034b5b71092521d184c5e7b069d47de657e51aef2be11a00c115036943","expires_at":"2027-01-15T08:01:40Z"}', NULL, '{}', '\x66696c65000000000000000000000000000000000001', '\x0000000000000000000000000000000100000000000000000000000000000001', '\x0000000000000000000000000000000100000000000000000000000000000001', '\x000665172e8e610000000000000000000000000000000001');
INSERT INTO public.guesses_records (weight, part_bytes, key, record, content, labels, meter, by_expiry) VALUES (0, 0, '\x1bc5d0e3df0ea12c4d0078668d14924f95106bbe173e196de50fe13a900b0937', '["1bc5d0e3df0ea12c4d0078668d14924f95106bbe173e196de50fe13a900b0937",{"count":1,"expires_at":"2027-01-15T09:00:00Z"}]', NULL, '{}', NULL, '\x00066517ff2c24001bc5d0e3df0ea12c4d0078668d14924f95106bbe173e196de50fe13a900b0937');
INSERT INTO public.link_records (weight, part_bytes, key, record, content, labels, meter, by_holder, by_issuer, by_invitee, by_expiry) VALUES (0, 0, '\x433ebf5bc03dffa38536673207a21281612cef5faa9bc7a4d5b9be2fdb12cf1a', '["433ebf5bc03dffa38536673207a21281612cef5faa9bc7a4d5b9be2fdb12cf1a",{"id":"00000000000000000000000000000001","purpose":{"account":{"email":"new@example.com"}},"issued_by":"00000000000000000000000000000001","expires_at":"2027-01-15T08:01:40Z"}]', NULL, '{}', NULL, '\x0000000000000000000000000000000000000000000000000000000000000001433ebf5bc03dffa38536673207a21281612cef5faa9bc7a4d5b9be2fdb12cf1a', '\x00000000000000000000000000000001433ebf5bc03dffa38536673207a21281612cef5faa9bc7a4d5b9be2fdb12cf1a', '\x6e6577406578616d706c652e636f6d00433ebf5bc03dffa38536673207a21281612cef5faa9bc7a4d5b9be2fdb12cf1a', '\x000665172e8e6100433ebf5bc03dffa38536673207a21281612cef5faa9bc7a4d5b9be2fdb12cf1a');
INSERT INTO public.original_records (weight, part_bytes, key, record, content, labels, meter, by_expiry) VALUES (300, 0, '\x000000000000000000000000000000010000000000000000000000000000000100000000', '["00000000000000000000000000000001","00000000000000000000000000000001",0,"2027-01-15T08:01:40Z"]', '\x6265666f7265', '{}', '\x6f726967696e616c000000000000000000000000000000000001', '\x000665172e8e6100000000000000000000000000000000010000000000000000000000000000000100000000');
INSERT INTO public.quota_records (weight, part_bytes, key, record, content, labels, meter) VALUES (0, 0, '\x00000000000000000000000000000001', '["00000000000000000000000000000001",{"day":"2027-01-15","used_that_day":1,"used_that_month":1,"limits":{"daily":null,"monthly":null}}]', NULL, '{}', NULL);
INSERT INTO public.registrations_records (weight, part_bytes, key, record, content, labels, meter, by_expiry) VALUES (0, 0, '\x3139322e302e322e312f3332', '{"network":"192.0.2.1/32","batches":[["2027-01-15T08:00:00Z",1]]}', NULL, '{}', NULL, '\x00066517ff2c24003139322e302e322e312f3332');
INSERT INTO public.run_records (weight, part_bytes, key, record, content, labels, meter, by_user, by_leased, by_expiry) VALUES (0, 0, '\x00000000000000000000000000000001', '{"id":"00000000000000000000000000000001","user":"00000000000000000000000000000001","access":{"level":"read","secrets":false},"client":"Client","started_at":"2027-01-15T08:00:00Z","lease_until":"2027-01-15T08:00:10Z","cancel_requested":true,"ended":null,"expires_at":"2027-01-15T08:01:40Z"}', '\x7265706f7274', '{}', NULL, '\x0000000000000000000000000000000100000000000000000000000000000001', '\x00000000000000000000000000000001', '\x000665172e8e610000000000000000000000000000000001');
INSERT INTO public.session_records (weight, part_bytes, key, record, content, labels, meter, by_user, by_expiry) VALUES (0, 0, '\x88185d128d9922e0e6bcd32b07b6c7f20f27968eab447a1d8d1cdf250f79f7d3', '["88185d128d9922e0e6bcd32b07b6c7f20f27968eab447a1d8d1cdf250f79f7d3",{"id":"00000000000000000000000000000001","user":"00000000000000000000000000000001","expires_at":"2027-01-15T08:01:41Z"}]', NULL, '{}', NULL, '\x000000000000000000000000000000010000000000000000000000000000000188185d128d9922e0e6bcd32b07b6c7f20f27968eab447a1d8d1cdf250f79f7d3', '\x000665172e9da34088185d128d9922e0e6bcd32b07b6c7f20f27968eab447a1d8d1cdf250f79f7d3');
INSERT INTO public.store (header, migrations) VALUES ('{"format":2,"data_key":"wH4t7vyTE5Ymhmj/UkLJrOj61qIKr5ZlNBMSKWqlj3EJ1Ilw91wb8w52bppE64WanyHwbG8u9i9CW1+k"}', 66);
INSERT INTO public.successor_records (weight, part_bytes, key, record, content, labels, meter, by_expiry) VALUES (0, 0, '\x0000000000000000000000000000000100000000000000000000000000000002390b36a09502b05d4f8c27aea2636c6b7fd05b27d742ed32074ffea1f888ebe4', '["00000000000000000000000000000001","00000000000000000000000000000002","390b36a09502b05d4f8c27aea2636c6b7fd05b27d742ed32074ffea1f888ebe4",{"sealed":"p5Ec39wo5qGGfjWbpCYIGqz6aS/es+l40qaN2ST6jD4=","expires_at":"2027-01-15T08:00:10Z"}]', NULL, '{}', NULL, '\x00066517293116800000000000000000000000000000000100000000000000000000000000000002390b36a09502b05d4f8c27aea2636c6b7fd05b27d742ed32074ffea1f888ebe4');
INSERT INTO public.token_records (weight, part_bytes, key, record, content, labels, meter, by_family, by_expiry) VALUES (0, 0, '\x0000000000000000000000000000000100000000000000000000000000000001', '[{"id":"00000000000000000000000000000001","user":"00000000000000000000000000000001","label":"zero \u0000 and ☃","access":{"level":"read","secrets":false},"management":false,"client":null,"created_at":"2027-01-15T08:00:01Z","expires_at":null,"last_used_at":null},null]', NULL, '{}', NULL, NULL, NULL);
INSERT INTO public.token_records (weight, part_bytes, key, record, content, labels, meter, by_family, by_expiry) VALUES (0, 0, '\x0000000000000000000000000000000100000000000000000000000000000002', '[{"id":"00000000000000000000000000000002","user":"00000000000000000000000000000001","label":"zero \u0000 and ☃","access":{"level":"read","secrets":false},"management":false,"client":{"id":"client1","host":"client.example","audience":"https://sz.example/mcp"},"created_at":"2027-01-15T08:00:02Z","expires_at":"2027-01-15T08:05:00Z","last_used_at":null},{"family":"1561ade0621c5acf44b780521f95a1e0b19b4e5032945b860c4032fc28a3a23b","newest":"21548c66b44347d877e7b405a250121cda87cd494b122f0324f7df3b6cd75f86"}]', NULL, '{}', NULL, '\x1561ade0621c5acf44b780521f95a1e0b19b4e5032945b860c4032fc28a3a23b', '\x000665173a7a23000000000000000000000000000000000100000000000000000000000000000002');
INSERT INTO public.totals (meter, bytes) VALUES ('\x61756469745f626c6f636b000000000000000000000000000000000001', 1062);
INSERT INTO public.totals (meter, bytes) VALUES ('\x6f726967696e616c000000000000000000000000000000000001', 306);
INSERT INTO public.totals (meter, bytes) VALUES ('\x61756469745f626c6f636b000100000000000000000000000000000001', 1034);
INSERT INTO public.totals (meter, bytes) VALUES ('\x66696c65000000000000000000000000000000000001', 16387);
INSERT INTO public.undo_records (weight, part_bytes, key, record, content, labels, meter, by_expiry) VALUES (0, 0, '\x0000000000000000000000000000000100000000000000000000000000000001', '{"author":"00000000000000000000000000000001","run":"00000000000000000000000000000001","undo":"00000000000000000000000000000003","by":"00000000000000000000000000000001","is_complete":true,"expires_at":"2027-01-15T08:01:40Z"}', NULL, '{}', NULL, '\x000665172e8e61000000000000000000000000000000000100000000000000000000000000000001');
INSERT INTO public.user_records (weight, part_bytes, key, record, content, labels, meter, by_email, by_domain, by_identity, by_member, by_admin, by_operator) VALUES (0, 0, '\x00000000000000000000000000000001', '{"id":"00000000000000000000000000000001","email":"user1@example.com","password_hash":null,"identity":"b40711a88c7039756fb8a73827eabe2c0fe5a0346ca7e0a104adc0fc764f528d","workspace":"00000000000000000000000000000001","workspace_admin":true,"operator":true,"suspended":false,"created_at":"2027-01-15T08:00:00Z"}', NULL, '{}', NULL, '\x7573657231406578616d706c652e636f6d', '\x6578616d706c652e636f6d007573657231', '\xb40711a88c7039756fb8a73827eabe2c0fe5a0346ca7e0a104adc0fc764f528d', '\x000000000000000000000000000000017573657231406578616d706c652e636f6d', '\x0000000000000000000000000000000100000000000000000000000000000001', '\x00000000000000000000000000000001');
INSERT INTO public.workspace_records (weight, part_bytes, key, record, content, labels, meter) VALUES (0, 0, '\x00000000000000000000000000000001', '["00000000000000000000000000000001",{"name":"Campus"}]', NULL, '{}', NULL);
ALTER TABLE ONLY public.audit_block_records
    ADD CONSTRAINT audit_block_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.audit_change_records
    ADD CONSTRAINT audit_change_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.bearer_records
    ADD CONSTRAINT bearer_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.chunk_records
    ADD CONSTRAINT chunk_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.client_records
    ADD CONSTRAINT client_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.code_records
    ADD CONSTRAINT code_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.controller_records
    ADD CONSTRAINT controller_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.document_records
    ADD CONSTRAINT document_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.erasure_records
    ADD CONSTRAINT erasure_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.export_allowance_records
    ADD CONSTRAINT export_allowance_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.export_records
    ADD CONSTRAINT export_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.file_records
    ADD CONSTRAINT file_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.guesses_records
    ADD CONSTRAINT guesses_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.link_records
    ADD CONSTRAINT link_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.original_records
    ADD CONSTRAINT original_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.quota_records
    ADD CONSTRAINT quota_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.receipt_records
    ADD CONSTRAINT receipt_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.registrations_records
    ADD CONSTRAINT registrations_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.run_records
    ADD CONSTRAINT run_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.session_records
    ADD CONSTRAINT session_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.successor_records
    ADD CONSTRAINT successor_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.token_records
    ADD CONSTRAINT token_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (meter);
ALTER TABLE ONLY public.undo_records
    ADD CONSTRAINT undo_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.user_records
    ADD CONSTRAINT user_records_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.workspace_records
    ADD CONSTRAINT workspace_records_pkey PRIMARY KEY (key);
CREATE INDEX audit_block_records_by_shelf ON public.audit_block_records USING btree (by_shelf) WHERE (by_shelf IS NOT NULL);
CREATE INDEX audit_block_records_by_user ON public.audit_block_records USING btree (by_user) WHERE (by_user IS NOT NULL);
CREATE INDEX audit_block_records_by_workspace ON public.audit_block_records USING btree (by_workspace) WHERE (by_workspace IS NOT NULL);
CREATE INDEX audit_change_records_parent ON public.audit_change_records USING btree (parent) WHERE (parent IS NOT NULL);
CREATE UNIQUE INDEX bearer_records_by_hash ON public.bearer_records USING btree (by_hash) WHERE (by_hash IS NOT NULL);
CREATE INDEX bearer_records_parent ON public.bearer_records USING btree (parent) WHERE (parent IS NOT NULL);
CREATE INDEX chunk_records_parent ON public.chunk_records USING btree (parent) WHERE (parent IS NOT NULL);
CREATE INDEX client_records_by_expiry ON public.client_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX code_records_by_expiry ON public.code_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX code_records_by_user ON public.code_records USING btree (by_user) WHERE (by_user IS NOT NULL);
CREATE INDEX controller_records_by_owner ON public.controller_records USING btree (by_owner) WHERE (by_owner IS NOT NULL);
CREATE INDEX controller_records_by_switchm ON public.controller_records USING btree (by_switchm) WHERE (by_switchm IS NOT NULL);
CREATE INDEX controller_records_by_wsg ON public.controller_records USING btree (by_wsg) WHERE (by_wsg IS NOT NULL);
CREATE INDEX export_records_by_creator ON public.export_records USING btree (by_creator) WHERE (by_creator IS NOT NULL);
CREATE INDEX export_records_by_due ON public.export_records USING btree (by_due) WHERE (by_due IS NOT NULL);
CREATE INDEX export_records_by_leased ON public.export_records USING btree (by_leased) WHERE (by_leased IS NOT NULL);
CREATE UNIQUE INDEX export_records_by_name ON public.export_records USING btree (by_name) WHERE (by_name IS NOT NULL);
CREATE INDEX file_records_by_expiry ON public.file_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX file_records_by_listed ON public.file_records USING btree (by_listed) WHERE (by_listed IS NOT NULL);
CREATE INDEX file_records_by_owner ON public.file_records USING btree (by_owner) WHERE (by_owner IS NOT NULL);
CREATE INDEX guesses_records_by_expiry ON public.guesses_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX link_records_by_expiry ON public.link_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX link_records_by_holder ON public.link_records USING btree (by_holder) WHERE (by_holder IS NOT NULL);
CREATE INDEX link_records_by_invitee ON public.link_records USING btree (by_invitee) WHERE (by_invitee IS NOT NULL);
CREATE INDEX link_records_by_issuer ON public.link_records USING btree (by_issuer) WHERE (by_issuer IS NOT NULL);
CREATE INDEX original_records_by_expiry ON public.original_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX receipt_records_by_expiry ON public.receipt_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX receipt_records_by_holder ON public.receipt_records USING btree (by_holder) WHERE (by_holder IS NOT NULL);
CREATE INDEX registrations_records_by_expiry ON public.registrations_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX run_records_by_expiry ON public.run_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX run_records_by_leased ON public.run_records USING btree (by_leased) WHERE (by_leased IS NOT NULL);
CREATE INDEX run_records_by_user ON public.run_records USING btree (by_user) WHERE (by_user IS NOT NULL);
CREATE INDEX session_records_by_expiry ON public.session_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX session_records_by_user ON public.session_records USING btree (by_user) WHERE (by_user IS NOT NULL);
CREATE INDEX successor_records_by_expiry ON public.successor_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX successor_records_parent ON public.successor_records USING btree (parent) WHERE (parent IS NOT NULL);
CREATE INDEX token_records_by_expiry ON public.token_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE UNIQUE INDEX token_records_by_family ON public.token_records USING btree (by_family) WHERE (by_family IS NOT NULL);
CREATE INDEX undo_records_by_expiry ON public.undo_records USING btree (by_expiry) WHERE (by_expiry IS NOT NULL);
CREATE INDEX user_records_by_admin ON public.user_records USING btree (by_admin) WHERE (by_admin IS NOT NULL);
CREATE UNIQUE INDEX user_records_by_domain ON public.user_records USING btree (by_domain) WHERE (by_domain IS NOT NULL);
CREATE UNIQUE INDEX user_records_by_email ON public.user_records USING btree (by_email) WHERE (by_email IS NOT NULL);
CREATE UNIQUE INDEX user_records_by_identity ON public.user_records USING btree (by_identity) WHERE (by_identity IS NOT NULL);
CREATE UNIQUE INDEX user_records_by_member ON public.user_records USING btree (by_member) WHERE (by_member IS NOT NULL);
CREATE INDEX user_records_by_operator ON public.user_records USING btree (by_operator) WHERE (by_operator IS NOT NULL);
CREATE CONSTRAINT TRIGGER count_bytes AFTER INSERT OR DELETE OR UPDATE ON public.audit_block_records DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.count_bytes();
CREATE CONSTRAINT TRIGGER count_bytes AFTER INSERT OR DELETE OR UPDATE ON public.file_records DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.count_bytes();
CREATE CONSTRAINT TRIGGER count_bytes AFTER INSERT OR DELETE OR UPDATE ON public.original_records DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.count_bytes();
ALTER TABLE ONLY public.audit_change_records
    ADD CONSTRAINT audit_change_records_parent_fkey FOREIGN KEY (parent) REFERENCES public.audit_block_records(key) ON DELETE CASCADE;
ALTER TABLE ONLY public.bearer_records
    ADD CONSTRAINT bearer_records_parent_fkey FOREIGN KEY (parent) REFERENCES public.token_records(key) ON DELETE CASCADE;
ALTER TABLE ONLY public.chunk_records
    ADD CONSTRAINT chunk_records_parent_fkey FOREIGN KEY (parent) REFERENCES public.file_records(key) ON DELETE CASCADE;
ALTER TABLE ONLY public.successor_records
    ADD CONSTRAINT successor_records_parent_fkey FOREIGN KEY (parent) REFERENCES public.token_records(key) ON DELETE CASCADE;
