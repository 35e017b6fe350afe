-- A store that dq 0.1.0 wrote for tasks.yaml.
BEGIN TRANSACTION;
CREATE TABLE dq_alerts (
	alert_key VARCHAR(64) NOT NULL, 
	channel_key VARCHAR(64) NOT NULL, 
	subject_key VARCHAR(64) NOT NULL, 
	results_key VARCHAR(64) NOT NULL, 
	measured_at DATETIME NOT NULL, 
	line TEXT NOT NULL, 
	is_recovery BOOLEAN NOT NULL, 
	is_open BOOLEAN NOT NULL, 
	is_sent BOOLEAN NOT NULL, 
	claimed_at DATETIME, 
	PRIMARY KEY (alert_key)
);
INSERT INTO "dq_alerts" VALUES('35f2e724d848de33bf18f389debbc37e','f70658d6bdece5451a65b5f31b0ddc99','77d77dc2eae2cd0b822fcc531d71f168','5cdb4ad329d2afe181e580fa02d49709','2026-03-02 06:00:00.000000','rows: count went from 2 to 1 (50% off), expected equal (batch 2026-03-02)',0,1,1,'2027-01-04 15:55:42.526192');
INSERT INTO "dq_alerts" VALUES('0a179cc32e1491989bb8acb7c254b386','f70658d6bdece5451a65b5f31b0ddc99','b3bc04604a5a5b7f3eef979d39498100','20270104T155542717189-86d17b42','2026-03-02 06:00:00.000000','key [keys]: duplicates is 1, expected 0',0,1,1,'2027-01-04 15:55:42.762983');
INSERT INTO "dq_alerts" VALUES('d6ca4f511a637fa908b05a60a875a48d','f70658d6bdece5451a65b5f31b0ddc99','b9de70fd4be65806b2a1eac517621812','20270104T155542823608-3961ac2e','2026-03-02 06:00:00.000000','filled [filled]: nulls is 1, expected 0',0,1,0,NULL);
INSERT INTO "dq_alerts" VALUES('4a449b9de04e4b1f1e3c7469ac26ac4b','f70658d6bdece5451a65b5f31b0ddc99','a007588cb7d7193a3d159f9684236088','20270104T155542870901-7a5e9e43','2026-03-02 06:00:00.000000','cast [cast]: Conversion Error: Could not convert string ''ann@example.com'' to INT32 when casting from source column email In SQL, a file''s column is a number or date only if all its values are. List stray words in ''file: {nulls: [...]}'', or set ''file: {types: {...}}''.',0,1,0,NULL);
CREATE TABLE dq_format (
	version INTEGER NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "dq_format" VALUES(1);
CREATE TABLE dq_metrics (
	run_id VARCHAR(64) NOT NULL, 
	suite TEXT NOT NULL, 
	test_id TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	batch TEXT, 
	segment TEXT, 
	measured_at DATETIME NOT NULL, 
	status VARCHAR(8) NOT NULL, 
	metric VARCHAR(64) NOT NULL, 
	value DOUBLE, 
	exact TEXT, 
	result_id VARCHAR(64) NOT NULL, 
	PRIMARY KEY (result_id, metric)
);
INSERT INTO "dq_metrics" VALUES('20270104T155542220713-525e7831','claims','rows','raw','2026-03-01',NULL,'2026-03-01 06:00:00.000000','pass','count',2.0,'2','20270104T155542220713-525e7831-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542220713-525e7831','claims','rows','raw','2026-03-01',NULL,'2026-03-01 06:00:00.000000','pass','sum',3.0,'3','20270104T155542220713-525e7831-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542220713-525e7831','claims','rows','raw','2026-03-01',NULL,'2026-03-01 06:00:00.000000','pass','invalid',0.0,'0','20270104T155542220713-525e7831-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542368459-97674860','claims','rows','refined','2026-03-01',NULL,'2026-03-01 06:00:00.000000','pass','count',2.0,'2','20270104T155542368459-97674860-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542368459-97674860','claims','rows','refined','2026-03-01',NULL,'2026-03-01 06:00:00.000000','pass','sum',3.0,'3','20270104T155542368459-97674860-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542368459-97674860','claims','rows','refined','2026-03-01',NULL,'2026-03-01 06:00:00.000000','pass','invalid',0.0,'0','20270104T155542368459-97674860-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542414697-8e58ba3c','claims','rows','raw','2026-03-02',NULL,'2026-03-02 06:00:00.000000','pass','count',2.0,'2','20270104T155542414697-8e58ba3c-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542414697-8e58ba3c','claims','rows','raw','2026-03-02',NULL,'2026-03-02 06:00:00.000000','pass','sum',7.0,'7','20270104T155542414697-8e58ba3c-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542414697-8e58ba3c','claims','rows','raw','2026-03-02',NULL,'2026-03-02 06:00:00.000000','pass','invalid',0.0,'0','20270104T155542414697-8e58ba3c-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542458350-5c4242e7','claims','rows','refined','2026-03-02',NULL,'2026-03-02 06:00:00.000000','pass','count',1.0,'1','20270104T155542458350-5c4242e7-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542458350-5c4242e7','claims','rows','refined','2026-03-02',NULL,'2026-03-02 06:00:00.000000','pass','sum',3.0,'3','20270104T155542458350-5c4242e7-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542458350-5c4242e7','claims','rows','refined','2026-03-02',NULL,'2026-03-02 06:00:00.000000','pass','invalid',0.0,'0','20270104T155542458350-5c4242e7-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542717189-86d17b42','claims','key','keys',NULL,NULL,'2026-03-02 06:00:00.000000','fail','count',2.0,'2','20270104T155542717189-86d17b42-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542717189-86d17b42','claims','key','keys',NULL,NULL,'2026-03-02 06:00:00.000000','fail','nulls',0.0,'0','20270104T155542717189-86d17b42-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542717189-86d17b42','claims','key','keys',NULL,NULL,'2026-03-02 06:00:00.000000','fail','pctnull',0.0,'0','20270104T155542717189-86d17b42-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542717189-86d17b42','claims','key','keys',NULL,NULL,'2026-03-02 06:00:00.000000','fail','duplicates',1.0,'1','20270104T155542717189-86d17b42-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542771447-3c316a9c','claims','new','new',NULL,NULL,'2026-03-02 06:00:00.000000','pass','count',2.0,'2','20270104T155542771447-3c316a9c-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542771447-3c316a9c','claims','new','new',NULL,NULL,'2026-03-02 06:00:00.000000','pass','nulls',0.0,'0','20270104T155542771447-3c316a9c-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542771447-3c316a9c','claims','new','new',NULL,NULL,'2026-03-02 06:00:00.000000','pass','pctnull',0.0,'0','20270104T155542771447-3c316a9c-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542823608-3961ac2e','claims','filled','filled',NULL,NULL,'2026-03-02 06:00:00.000000','fail','count',2.0,'2','20270104T155542823608-3961ac2e-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542823608-3961ac2e','claims','filled','filled',NULL,NULL,'2026-03-02 06:00:00.000000','fail','nulls',1.0,'1','20270104T155542823608-3961ac2e-000000');
INSERT INTO "dq_metrics" VALUES('20270104T155542823608-3961ac2e','claims','filled','filled',NULL,NULL,'2026-03-02 06:00:00.000000','fail','pctnull',50.0,'50','20270104T155542823608-3961ac2e-000000');
CREATE TABLE dq_outcomes (
	result_id VARCHAR(64) NOT NULL, 
	series_key VARCHAR(64) NOT NULL, 
	batch_key VARCHAR(64) NOT NULL, 
	run_id VARCHAR(64) NOT NULL, 
	suite TEXT NOT NULL, 
	test_id TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	batch TEXT, 
	segment TEXT, 
	measured_at DATETIME NOT NULL, 
	status VARCHAR(8) NOT NULL, 
	error TEXT, 
	detail TEXT NOT NULL, 
	states TEXT NOT NULL, 
	PRIMARY KEY (result_id)
);
INSERT INTO "dq_outcomes" VALUES('20270104T155542220713-525e7831-000000','8a107915951b844ec46dc881b05ea8ec','6e536f66797be79d14cddbeb5185d83c','20270104T155542220713-525e7831','claims','rows','raw','2026-03-01',NULL,'2026-03-01 06:00:00.000000','pass',NULL,'{"metrics":{"count":2,"sum":3,"invalid":0},"findings":[],"subject":"amount of v in raw.csv","method":"amount","note":null,"masked":[],"approximate":[],"coverage":{"load":"full","sample":null,"limit_reached":false,"after":null,"through":null,"overlaps":false},"definition":["991133eeceb1","44136fa355b3","f9c8b04986a7"],"accepted":{},"segment":null,"bounds":{"count":[{"above":0,"alert":"error"}],"invalid":[{"equals":0,"alert":"error"}]}}','{"rows":{"$count":[2]},"total":{"$total":[2,3]},"invalid":{"$count":[0]}}');
INSERT INTO "dq_outcomes" VALUES('20270104T155542368459-97674860-000000','18a09fc5748b6aa2691eb51c675a5eba','6e536f66797be79d14cddbeb5185d83c','20270104T155542368459-97674860','claims','rows','refined','2026-03-01',NULL,'2026-03-01 06:00:00.000000','pass',NULL,'{"metrics":{"count":2,"sum":3,"invalid":0},"findings":[],"subject":"amount of v in refined.csv","method":"amount","note":null,"masked":[],"approximate":[],"coverage":{"load":"full","sample":null,"limit_reached":false,"after":null,"through":null,"overlaps":false},"definition":["991133eeceb1","44136fa355b3","fd878d5036f3"],"accepted":{},"segment":null,"bounds":{"count":[{"above":0,"alert":"error"}],"invalid":[{"equals":0,"alert":"error"}]}}','{"rows":{"$count":[2]},"total":{"$total":[2,3]},"invalid":{"$count":[0]}}');
INSERT INTO "dq_outcomes" VALUES('20270104T155542414697-8e58ba3c-000000','8a107915951b844ec46dc881b05ea8ec','0193de47bcdb772dc269c692db5a9935','20270104T155542414697-8e58ba3c','claims','rows','raw','2026-03-02',NULL,'2026-03-02 06:00:00.000000','pass',NULL,'{"metrics":{"count":2,"sum":7,"invalid":0},"findings":[],"subject":"amount of v in raw.csv","method":"amount","note":null,"masked":[],"approximate":[],"coverage":{"load":"full","sample":null,"limit_reached":false,"after":null,"through":null,"overlaps":false},"definition":["991133eeceb1","44136fa355b3","f9c8b04986a7"],"accepted":{},"segment":null,"bounds":{"count":[{"above":0,"alert":"error"}],"invalid":[{"equals":0,"alert":"error"}]}}','{"rows":{"$count":[2]},"total":{"$total":[2,7]},"invalid":{"$count":[0]}}');
INSERT INTO "dq_outcomes" VALUES('20270104T155542458350-5c4242e7-000000','18a09fc5748b6aa2691eb51c675a5eba','0193de47bcdb772dc269c692db5a9935','20270104T155542458350-5c4242e7','claims','rows','refined','2026-03-02',NULL,'2026-03-02 06:00:00.000000','pass',NULL,'{"metrics":{"count":1,"sum":3,"invalid":0},"findings":[],"subject":"amount of v in refined.csv","method":"amount","note":null,"masked":[],"approximate":[],"coverage":{"load":"full","sample":null,"limit_reached":false,"after":null,"through":null,"overlaps":false},"definition":["991133eeceb1","44136fa355b3","fd878d5036f3"],"accepted":{},"segment":null,"bounds":{"count":[{"above":0,"alert":"error"}],"invalid":[{"equals":0,"alert":"error"}]}}','{"rows":{"$count":[1]},"total":{"$total":[1,3]},"invalid":{"$count":[0]}}');
INSERT INTO "dq_outcomes" VALUES('20270104T155542717189-86d17b42-000000','7c9da3ad9918c4712f5c6c67e8cf1e97','1d8fc6ceb1f94c6326d6d5483d258fcb','20270104T155542717189-86d17b42','claims','key','keys',NULL,NULL,'2026-03-02 06:00:00.000000','fail',NULL,'{"metrics":{"count":2,"nulls":0,"pctnull":0.0,"duplicates":1},"findings":[{"metric":"duplicates","value":1,"expected":"0","alert":"error","columns":[]}],"subject":"unique of id in keys.csv","method":"unique","note":null,"masked":[],"approximate":[],"coverage":{"load":"full","sample":null,"limit_reached":false,"after":null,"through":null,"overlaps":false},"definition":["1f55648695ef","44136fa355b3","7f1757b386af"],"accepted":{},"segment":null,"bounds":{"count":[{"above":0,"alert":"error"}],"duplicates":[{"equals":0,"alert":"error"}],"pctnull":[{"below":100,"alert":"error"}]}}','{"rows":{"$count":[2]},"nulls":{"$count":[0]}}');
INSERT INTO "dq_outcomes" VALUES('20270104T155542771447-3c316a9c-000000','49e852079d7e8c535c510e28d51f0985','1d8fc6ceb1f94c6326d6d5483d258fcb','20270104T155542771447-3c316a9c','claims','new','new',NULL,NULL,'2026-03-02 06:00:00.000000','pass',NULL,'{"metrics":{"count":2,"nulls":0,"pctnull":0.0},"findings":[],"subject":"complete of v in new.csv","method":"complete","note":null,"masked":[],"approximate":[],"coverage":{"load":"latest","sample":null,"limit_reached":false,"after":null,"through":2,"overlaps":false},"definition":["e42e602de098","44136fa355b3","74f80cdbfd1a"],"accepted":{},"segment":null,"bounds":{"count":[{"above":0,"alert":"error"}],"nulls":[{"equals":0,"alert":"error"}]}}','{"rows":{"$count":[2]},"nulls":{"$count":[0]}}');
INSERT INTO "dq_outcomes" VALUES('20270104T155542823608-3961ac2e-000000','bae9faffbcf01f2e07a97572c64baa7f','1d8fc6ceb1f94c6326d6d5483d258fcb','20270104T155542823608-3961ac2e','claims','filled','filled',NULL,NULL,'2026-03-02 06:00:00.000000','fail',NULL,'{"metrics":{"count":2,"nulls":1,"pctnull":50.0},"findings":[{"metric":"nulls","value":1,"expected":"0","alert":"error","columns":[]}],"subject":"complete of email in keys.csv","method":"complete","note":null,"masked":[],"approximate":[],"coverage":{"load":"full","sample":null,"limit_reached":false,"after":null,"through":null,"overlaps":false},"definition":["db8a6b130a04","44136fa355b3","7f1757b386af"],"accepted":{},"segment":null,"bounds":{"count":[{"above":0,"alert":"error"}],"nulls":[{"equals":0,"alert":"error"}]}}','{"rows":{"$count":[2]},"nulls":{"$count":[1]}}');
INSERT INTO "dq_outcomes" VALUES('20270104T155542870901-7a5e9e43-000000','75258400175b50d8c864b8260d387615','1d8fc6ceb1f94c6326d6d5483d258fcb','20270104T155542870901-7a5e9e43','claims','cast','cast',NULL,NULL,'2026-03-02 06:00:00.000000','error','Conversion Error: Could not convert string ''ann@example.com'' to INT32 when casting from source column email In SQL, a file''s column is a number or date only if all its values are. List stray words in ''file: {nulls: [...]}'', or set ''file: {types: {...}}''.','{"metrics":{},"findings":[],"subject":"rule on keys.csv","method":"rule","note":null,"masked":[],"approximate":[],"coverage":{"load":"full","sample":null,"limit_reached":false,"after":null,"through":null,"overlaps":false},"definition":["197ed567e7d6","44136fa355b3","7f1757b386af"],"accepted":{},"segment":null,"bounds":{}}','{}');
CREATE TABLE dq_series (
	series_key VARCHAR(64) NOT NULL, 
	suite TEXT NOT NULL, 
	test_id TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	passed_at DATETIME, 
	PRIMARY KEY (series_key)
);
INSERT INTO "dq_series" VALUES('8a107915951b844ec46dc881b05ea8ec','claims','rows','raw','2026-03-02 06:00:00.000000');
INSERT INTO "dq_series" VALUES('18a09fc5748b6aa2691eb51c675a5eba','claims','rows','refined','2026-03-02 06:00:00.000000');
INSERT INTO "dq_series" VALUES('7c9da3ad9918c4712f5c6c67e8cf1e97','claims','key','keys',NULL);
INSERT INTO "dq_series" VALUES('49e852079d7e8c535c510e28d51f0985','claims','new','new','2026-03-02 06:00:00.000000');
INSERT INTO "dq_series" VALUES('bae9faffbcf01f2e07a97572c64baa7f','claims','filled','filled',NULL);
INSERT INTO "dq_series" VALUES('75258400175b50d8c864b8260d387615','claims','cast','cast',NULL);
CREATE TABLE dq_suites (
	suite_key VARCHAR(64) NOT NULL, 
	declared TEXT NOT NULL, 
	PRIMARY KEY (suite_key)
);
INSERT INTO "dq_suites" VALUES('e0037c78ca91646a0ddc857096dcea74','{"suite":"claims","quoted_path":"/etc/dq/tasks.yaml","tests":["rows","key","filled","cast","new"],"open_tests":[],"agreements":[{"tests":["rows"],"tags":["raw","refined"],"expect":[["count","equal"]],"alerts":[[0.0,"error"]],"within_seconds":43200.0,"position":"tasks.yaml:20"}],"notifies":true,"tasks":["rows","key","filled","cast","new"],"expansions":[]}');
CREATE TABLE dq_watermarks (
	mark_key VARCHAR(64) NOT NULL, 
	mark TEXT NOT NULL, 
	PRIMARY KEY (mark_key)
);
INSERT INTO "dq_watermarks" VALUES('b163742d9db7bd5a2b2f34eb638fbd2e','{"value":2,"rows":1,"ahead":false}');
CREATE INDEX dq_outcomes_by_time ON dq_outcomes (series_key, measured_at, run_id);
CREATE INDEX dq_outcomes_by_batch ON dq_outcomes (series_key, batch_key, measured_at, run_id);
CREATE INDEX dq_alerts_unsent ON dq_alerts (channel_key, is_sent);
CREATE INDEX dq_alerts_open ON dq_alerts (channel_key, is_open);
CREATE VIEW dq_results AS SELECT dq_outcomes.run_id, dq_outcomes.suite, dq_outcomes.test_id, dq_outcomes.tag, dq_outcomes.batch, dq_outcomes.segment, dq_outcomes.measured_at, dq_outcomes.status, (SELECT dq_metrics.value
FROM dq_metrics
WHERE dq_metrics.result_id = dq_outcomes.result_id AND dq_metrics.metric = 'pctnull') AS "pctnull", (SELECT dq_metrics.exact
FROM dq_metrics
WHERE dq_metrics.result_id = dq_outcomes.result_id AND dq_metrics.metric = 'min') AS "min", (SELECT dq_metrics.exact
FROM dq_metrics
WHERE dq_metrics.result_id = dq_outcomes.result_id AND dq_metrics.metric = 'max') AS "max", (SELECT CAST(dq_metrics.value AS BIGINT) AS value
FROM dq_metrics
WHERE dq_metrics.result_id = dq_outcomes.result_id AND dq_metrics.metric = 'count') AS "count", (SELECT CAST(dq_metrics.value AS BIGINT) AS value
FROM dq_metrics
WHERE dq_metrics.result_id = dq_outcomes.result_id AND dq_metrics.metric = 'distinct') AS "distinct", (SELECT dq_metrics.value
FROM dq_metrics
WHERE dq_metrics.result_id = dq_outcomes.result_id AND dq_metrics.metric = 'mean') AS "mean", (SELECT dq_metrics.value
FROM dq_metrics
WHERE dq_metrics.result_id = dq_outcomes.result_id AND dq_metrics.metric = 'stddev') AS "stddev", (SELECT dq_metrics.exact
FROM dq_metrics
WHERE dq_metrics.result_id = dq_outcomes.result_id AND dq_metrics.metric = 'topten') AS "topten", dq_outcomes.error, dq_outcomes.result_id
FROM dq_outcomes;
COMMIT;
