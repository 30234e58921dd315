-- A store as schema 1 saved it, dumped from SQLite. Never regenerate it: later versions must open it.
BEGIN TRANSACTION;
CREATE TABLE memories (
    tenant TEXT NOT NULL,
    repository TEXT NOT NULL,
    id TEXT NOT NULL,
    run TEXT REFERENCES runs ON DELETE CASCADE,
    created DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (tenant, repository, id)
);
INSERT INTO "memories" VALUES('','acme/billing','ba2704b25c',NULL,1.79876273563314676286e+09,'["Run pytest -q.", "note", "user", {}]');
CREATE TABLE raw_parts (
    ref TEXT NOT NULL REFERENCES raws ON DELETE CASCADE,
    part INTEGER NOT NULL,
    newlines_before BIGINT NOT NULL,
    newlines_through BIGINT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (ref, part)
);
INSERT INTO "raw_parts" VALUES('52cf7437d695977057b26e777aa5e744096eb4e301b434174316e15d671c6bea',0,0,704,X'28B52FFD60D65B9D140026B6761C704DD2012EF358D1C386B78240D190A39452CA9452665DE0FF1261086F006300640055555545444444443433333333F3FFFFFFDBB66DDB6DDBB62D4992245958585858585858585878777777776766666666565555555545444444443433333333F3FFFFFFDBB66DDB6DDBB62D499224CF8AE62E17000A488290804C48200A0741391ECA4100034403C40402C5837D1010555544444444443333333333FFFFFFBF6DDBB6DDB66DDB92244992C5C5C5C5C5C5C5C5C5C577777777776666666666555555555544444444443333333333FFFFFFBF6DDBB6DDB66DDB92244992A5A5A5A5A5A5A5A5A5A577777777776666666666551545444444443433333333F3FFFFFFDBB66DDB6DDBB62D49922459A64C993265CA942953A6CCDDDDDDDD9D9999999959555555551511111111D1CCCCCCCCCCFFFFFF6FDBB66DB76DDBB624499264797979797979797979F9DDDDDDDD9D99999999595555550B05C4A10161E1E0E2082A24041C1092888491349064A091349064514AB9A3A0E0B8BB3B9209A4D140388EC360C160300EE42122C101A160240D2439180CC6DDDDDDDD9D9999999959555555551511111111D1CCCCCCCCCCFFFFFF6FDBB66DB76DDBB624499264A142850A152A54A850A14277777777776666666666555555551582BCA822A87BFFCFC2CFA80E12F815041004FE1970FE6C9222C952AD49FB5737DE6D74F7B14489966C9324F8BBFB70EBE3D51D01001008110080FFEAC6BB8DEE3E9624C9526D91027F771F6E7DBCBA23000001210200F82FDD78B7D1DD6792244D9A2D5110AEE86FD5BA556D53B563AAB952AD8E6A07547B9F9A76EAB76F7BFBECDB6DBFF5F6D9B7BF7DEBEDB7EF7EFBF6DB57BFAF4D674CE7A5A3D269D219E97C74343AA5171DA2D6344DD3649AA6D064C398865B01');
INSERT INTO "raw_parts" VALUES('ddd036434ac7ee8fa84852debbaf9c834ff3479e133271fc8b7310751b1da897',0,0,80,X'28B52FFD601D040D080086D23621508BD30188C89622A8C9A28C7BDD49622D7C268BFCC63B2EA09FC1518F99B0114C2B002D002C00692141C7C1C6B866B87669B9CA96D9390F9D59F158589718D7CEADFC1EC4BA7C7B8CF5CC7C616FBC932B048B522A9D4101D57BAC22005EFD468FF21BEE201D5ABB9CC181F03C477FACF5ACAB5FFFB13E7437484AE0C3210587C4B2EDD3B65340E27B6985738BEB688A58D670D1C5B8399312875C363E2BA2C45D8ACF13E1E85928C3A7618B6BBB65B206D2EA5BE4090C064371A3614551146F5EF552E290B5AC25C2CFE6AC6B1676664177F402A5D436749C030B00B5A4F03570792FE4F527E4765CCF54A061E2A4E60EE7B5F8512217D5C88F6F330A');
INSERT INTO "raw_parts" VALUES('e78fcaa64417144ec8570eb0bf05068f7e4a5880d1d3e227fe7e9419b200abea',0,0,62,X'28B52FFD60EE021D0200840364656620646973636F756E7428737562746F74616C2C2072617465293A0A2020202072657475726E0A232061626F757420636F75706F6E7302005CCFAC856A6719');
CREATE TABLE raws (
    ref TEXT PRIMARY KEY,
    size BIGINT NOT NULL,
    lines BIGINT NOT NULL
);
INSERT INTO "raws" VALUES('52cf7437d695977057b26e777aa5e744096eb4e301b434174316e15d671c6bea',23766,704);
INSERT INTO "raws" VALUES('ddd036434ac7ee8fa84852debbaf9c834ff3479e133271fc8b7310751b1da897',1309,81);
INSERT INTO "raws" VALUES('e78fcaa64417144ec8570eb0bf05068f7e4a5880d1d3e227fe7e9419b200abea',1006,62);
CREATE TABLE records (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    type TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, seq)
);
INSERT INTO "records" VALUES('first',1,1.79876273562664723395e+09,'progress','{"step":"=reproduce","message":"="}');
INSERT INTO "records" VALUES('first',2,1.79876273562664723395e+09,'tool','{"name":"=command","arguments":{"command":"=pytest -q","purpose":"=reproduce"},"output":null,"raw":"=52cf7437d695977057b26e777aa5e744096eb4e301b434174316e15d671c6bea","exit_code":1,"seconds":0.4,"policy":"=allowed","usage":null}');
INSERT INTO "records" VALUES('first',3,1.79876273562664723395e+09,'step','{"name":"=collect","data":{"evidence":{"category":"=test","retry":false,"failures":[{"tool":"=pytest","category":"=test","message":"=assert 9999 == 9000","lines":[701,703],"excerpt":"=assert 9999 == 9000","fingerprint":"=f1","confidence":1,"tests":["=test_welcome"],"test_file":null,"assertion":null,"expected":null,"actual":null,"frames":[],"command":null,"exit_code":null,"count":1,"consequence":false}],"brief":"=brief","observation":"=1 failed","dialect":"=plain","total_lines":704,"step":null,"commit":null,"runtime":{},"job":null,"steps":[],"passed":false,"retry_reason":null,"counts":null,"noise":[],"compression":null},"log":"=52cf7437d695977057b26e777aa5e744096eb4e301b434174316e15d671c6bea"}}');
INSERT INTO "records" VALUES('first',4,1.79876273562664723395e+09,'progress','{"step":"=locate","message":"="}');
INSERT INTO "records" VALUES('first',5,1.79876273562664723395e+09,'step','{"name":"=locate","data":{"candidates":[{"path":"=billing/coupons.py","reason":"=changed since green","priority":0,"lines":[]}],"excluded":[{"path":"=billing/legacy.py","reason":"=nothing imports it","priority":0,"lines":[]}]}}');
INSERT INTO "records" VALUES('first',6,1.79876273562664723395e+09,'progress','{"step":"=propose","message":"="}');
INSERT INTO "records" VALUES('first',7,1.79876273562664723395e+09,'context_package','{"version":"=0.1.0","round":1,"plan":{"objective":"=Make `pytest -q` pass","request":"=Fix the cause.","budget_tokens":3000,"reserve_for_response":0,"scope":{},"always_include":[],"retrieve_on_demand":[],"exclude":["=old"],"stop_when":["=evidence_conflicts"],"areas":[["=goal",10],["=tools",5],["=conventions",10],["=history",5],["=diff",15],["=code",40],["=failure",15]],"questions":[],"versions":{},"now":null,"phase":null,"recent_turns":6,"recent_observations":3,"min_confidence":0.5,"paraphrase":false,"clearance":"=internal","policy_version":"=1","redact":[],"token_scale":1.0},"items":[{"id":"=rules","text":"=Leave the tests as they are.","source":"=instructions","authority":"=policy","area":"=goal"},{"id":"=failure","text":"=assert 9999 == 9000","source":"=tool","authority":"=runtime","area":"=failure","key":true},{"id":"=coupons.py","text":"@e78fcaa64417144ec8570eb0bf05068f7e4a5880d1d3e227fe7e9419b200abea","source":"=knowledge","authority":"=repository","area":"=code","origin":"=a frame"},{"id":"=old","text":"=Member pricing is to blame.","source":"=memory","authority":"=inference"}],"tokens":368,"budget":3000,"sections":{"Preamble":19,"Instructions":13,"Objective":12,"Code":292,"Key evidence":25,"Request":8},"admitted":["=rules","=coupons.py","=failure"],"trim_log":[{"id":"=old","decision":"=excluded","reason":"=the plan excludes it","tokens":7,"area":"=memory"}],"warnings":[],"figures":{"phase":null,"offered":4,"passed":3,"admitted":["=rules","=coupons.py","=failure"],"conflicts":0,"tokens":{"fetched":375,"admitted":368,"cached":0,"discarded":7,"generated":0},"areas":{"code":{"fetched":288,"admitted":288,"cached":0,"discarded":0,"generated":0},"failure":{"fetched":20,"admitted":20,"cached":0,"discarded":0,"generated":0},"goal":{"fetched":8,"admitted":8,"cached":0,"discarded":0,"generated":0},"memory":{"fetched":7,"admitted":0,"cached":0,"discarded":7,"generated":0}}},"admissions":[{"id":"=rules","section":"=Instructions","tokens":8,"reason":"=must stay"},{"id":"=coupons.py","section":"=Code","tokens":288,"reason":"=current, in scope and new"},{"id":"=failure","section":"=Key evidence","tokens":20,"reason":"=current, in scope and new"}]}');
INSERT INTO "records" VALUES('first',8,1.79876273562664723395e+09,'rendered_context','{"round":1,"text":"@ddd036434ac7ee8fa84852debbaf9c834ff3479e133271fc8b7310751b1da897","hash":"=sha256:ddd036434ac7ee8fa84852debbaf9c834ff3479e133271fc8b7310751b1da897"}');
INSERT INTO "records" VALUES('first',9,1.79876273562664723395e+09,'event','{"action":"=admit","item":"=rules","reason":"=must stay","tokens":8,"round":1}');
INSERT INTO "records" VALUES('first',10,1.79876273562664723395e+09,'event','{"action":"=admit","item":"=coupons.py","reason":"=current, in scope and new","tokens":288,"round":1}');
INSERT INTO "records" VALUES('first',11,1.79876273562664723395e+09,'event','{"action":"=admit","item":"=failure","reason":"=current, in scope and new","tokens":20,"round":1}');
INSERT INTO "records" VALUES('first',12,1.79876273562664723395e+09,'event','{"action":"=evict","item":"=old","reason":"=excluded: the plan excludes it","tokens":7,"round":1}');
INSERT INTO "records" VALUES('first',13,1.79876273562664723395e+09,'tool','{"name":"=model","arguments":{},"output":"=done","raw":null,"exit_code":null,"seconds":0.0,"policy":"=allowed","usage":{"model":"=test:m","input_tokens":900,"output_tokens":60,"cached_tokens":0,"cost":0.01}}');
INSERT INTO "records" VALUES('first',14,1.79876273562664723395e+09,'decision','{"what":"=diagnosis","why":"=The rate is not scaled.","evidence":["=failure","=coupons.py"]}');
INSERT INTO "records" VALUES('first',15,1.79876273562664723395e+09,'progress','{"step":"=prove","message":"="}');
INSERT INTO "records" VALUES('first',16,1.79876273562664723395e+09,'diff','{"proposer":"=model","proposed":"=+skip","applied":null,"gate":{"diff_policy":"=failed"},"findings":[{"constraint":"=tests-stay","path":"=tests/test_total.py","line":9,"message":"=it edits the test","severity":"=blocker","stop":null}],"round":1}');
INSERT INTO "records" VALUES('first',17,1.79876273562664723395e+09,'diff','{"proposer":"=model","proposed":"=diff --git a/billing/coupons.py b/billing/coupons.py\n--- a/billing/coupons.py\n+++ b/billing/coupons.py\n@@ -7,2 +7,2 @@ RATES\n def discount(subtotal, rate):\n-    return rate\n+    return rate * subtotal\n","applied":"=diff --git a/billing/coupons.py b/billing/coupons.py\n--- a/billing/coupons.py\n+++ b/billing/coupons.py\n@@ -7,2 +7,2 @@ RATES\n def discount(subtotal, rate):\n-    return rate\n+    return rate * subtotal\n","gate":{"targeted":"=passed","related":"=passed","full":"=passed","diff_policy":"=passed","secrets":"=passed"},"findings":[],"round":1}');
INSERT INTO "records" VALUES('first',18,1.7987627356330227852e+09,'feedback','{"url":"=https://example.com/pull/1","state":"=merged","reopened":false,"reverted":false,"comments":[],"ci":"=green"}');
CREATE TABLE results (
    run TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    last_seq INTEGER NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "results" VALUES('first',17,'{"outcome":"=fixed","reason":null,"message":"=Proved.","patch":"=diff --git a/billing/coupons.py b/billing/coupons.py\n--- a/billing/coupons.py\n+++ b/billing/coupons.py\n@@ -7,2 +7,2 @@ RATES\n def discount(subtotal, rate):\n-    return rate\n+    return rate * subtotal\n","gate":{"targeted":"=passed","related":"=passed","full":"=passed","diff_policy":"=passed","secrets":"=passed"},"pull_request":{"title":"=Scale the rate","body":"=Why","url":null}}');
CREATE TABLE run_raws (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    ref TEXT NOT NULL REFERENCES raws,
    PRIMARY KEY (run, ref)
);
INSERT INTO "run_raws" VALUES('first','52cf7437d695977057b26e777aa5e744096eb4e301b434174316e15d671c6bea');
INSERT INTO "run_raws" VALUES('first','ddd036434ac7ee8fa84852debbaf9c834ff3479e133271fc8b7310751b1da897');
INSERT INTO "run_raws" VALUES('first','e78fcaa64417144ec8570eb0bf05068f7e4a5880d1d3e227fe7e9419b200abea');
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
INSERT INTO "runs" VALUES('first','','fix','Make `pytest -q` pass','acme/billing',1.79876273548032712939e+09,1.52550935745239257812e-01,'fixed','test','assert 9999 == 9000',960,0.01,18);
CREATE TABLE schema_version (version INTEGER PRIMARY KEY);
INSERT INTO "schema_version" VALUES(1);
CREATE INDEX runs_by_time ON runs (started);
CREATE INDEX runs_by_tenant ON runs (tenant, started);
CREATE INDEX run_raws_by_ref ON run_raws (ref);
CREATE INDEX memories_by_run ON memories (run)
;
COMMIT;
