BEGIN TRANSACTION;
CREATE TABLE assignments (
	id TEXT NOT NULL,
	study_id TEXT NOT NULL,
	submission_id TEXT NOT NULL,
	grader TEXT NOT NULL,
	draft TEXT,
	grade TEXT,
	graded DOUBLE,
	PRIMARY KEY (id),
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE,
	FOREIGN KEY(submission_id) REFERENCES submissions (id) ON DELETE CASCADE,
	CONSTRAINT uq_assignments UNIQUE (submission_id, grader)
);
INSERT INTO "assignments" VALUES('g-80e2f3569b94c418','s-0d4496d9','w-3c7aa0359c9e5ead','grader-1',NULL,'{"advances":true,"scores":{"rigour":4},"reason":"It follows.","passage":"Refunded."}',1.79821389924179410929e+09);
INSERT INTO "assignments" VALUES('g-6e3f31ef81c307e3','s-0d4496d9','w-612fd09390a1f417','grader-1',NULL,'{"advances":false,"scores":{"rigour":2},"reason":"No figures.","passage":""}',1.79821389923059988015e+09);
INSERT INTO "assignments" VALUES('g-17c1d8d6087862c3','s-0d4496d9','w-3c7aa0359c9e5ead','grader-2','{"advances":null,"scores":{},"reason":"So far,","passage":""}',NULL,NULL);
INSERT INTO "assignments" VALUES('g-ef51e75d0498f088','s-0d4496d9','w-612fd09390a1f417','grader-2',NULL,NULL,NULL);
CREATE TABLE calibrations (
	digest TEXT NOT NULL,
	entry TEXT NOT NULL,
	PRIMARY KEY (digest)
);
INSERT INTO "calibrations" VALUES('6205d1ea256d1282ae3df9ce36cef002394c848247dc058377f47ed8ee190bf9','{"truerun_calibration":1,"at":"2026-12-25T15:51:32.877815Z","judge":{"name":"rubric","model":null,"settings":{"model":"small-2"},"files":{"rubric.md":"075189ab4bd9"}},"verdict":"pass","reasons":["Recall on passes is 1.000 [0.964, 1.000] of 100: at least 0.90.","Recall on failures is 0.990 [0.952, 0.999] of 100: at least 0.90."],"recall_pass":{"value":1.0,"low":0.9637833073548235,"high":1.0},"recall_fail":{"value":0.99,"low":0.9516801513893781,"high":0.9994998024746568},"kappa":0.9900000000000003,"labels":200,"labels_from":"human","incumbent":null,"tolerance":0.1,"anchors_version":"e2fc4918ebff","verdicts":{}}');
INSERT INTO "calibrations" VALUES('4603b8cd5ff034154d6727af4d81fd2f402a42c874c2b854d2d6b9de757e19f1','{"truerun_calibration":1,"at":"2026-12-25T15:51:32.909968Z","judge":{"name":"recorded","model":null,"settings":{},"files":{}},"verdict":"inconclusive","reasons":["Recall on passes is 1.000 [0.025, 1.000] of 1: either side of 0.90. About 69 more labels would settle it.","Recall on failures is 1.000 [0.025, 1.000] of 1: either side of 0.90. About 69 more labels would settle it."],"recall_pass":{"value":1.0,"low":0.025,"high":1.0},"recall_fail":{"value":1.0,"low":0.025,"high":1.0},"kappa":1.0,"labels":2,"labels_from":"human","incumbent":null,"tolerance":0.1,"anchors_version":"81558c583835","verdicts":{"a-19d47015a1a8":false,"a-62a67aaa0135":true,"a-a72eadc216fd":true,"a-e4218d73300e":false}}');
INSERT INTO "calibrations" VALUES('34052c0b9263c0e9f2bbaf362418f99055c621ab32b0373e22f6743b4de58cad','{"truerun_calibration":1,"at":"2026-12-25T15:51:32.909989Z","judge":{"name":"small-2","model":null,"settings":{},"files":{}},"verdict":"inconclusive","reasons":["No labelled passes have a verdict; at least 36 are needed.","Recall on failures is 0.000 [0.000, 0.975] of 1: either side of 0.90. About 2 more labels would settle it.","No readable verdict on 1 of 1 labelled passes, which may be the hard ones."],"recall_pass":null,"recall_fail":{"value":0.0,"low":0.0,"high":0.975},"kappa":0.0,"labels":2,"labels_from":"human","incumbent":null,"tolerance":0.1,"anchors_version":"81558c583835","verdicts":{"a-19d47015a1a8":true,"a-62a67aaa0135":null,"a-a72eadc216fd":null,"a-e4218d73300e":null}}');
CREATE TABLE graders (
	study_id TEXT NOT NULL,
	name TEXT NOT NULL,
	PRIMARY KEY (study_id, name),
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "graders" VALUES('s-0d4496d9','grader-1');
INSERT INTO "graders" VALUES('s-0d4496d9','grader-2');
CREATE TABLE logins (
	digest TEXT NOT NULL,
	token_id TEXT NOT NULL,
	expires DOUBLE NOT NULL,
	PRIMARY KEY (digest),
	FOREIGN KEY(token_id) REFERENCES tokens (id) ON DELETE CASCADE
);
CREATE TABLE reports (
	id TEXT NOT NULL,
	name TEXT NOT NULL,
	saved_by TEXT NOT NULL,
	summary TEXT NOT NULL,
	report TEXT NOT NULL,
	saved DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "reports" VALUES('r-6d472dcf3e54','nightly','agent','{"id":"r-6d472dcf3e54","name":"nightly","saved":"2026-12-25T15:51:38Z","saved_by":"agent","verdict":"fail","reason":"These runs cannot be taken at face value: denominator.","findings":1,"groups":[{"model":"small-1","tasks":12,"k":2,"mean_at_k":{"value":0.2916666666666667,"low":0.10033000068043253,"high":0.5743849912969249},"pass_hat_k":{"value":0.16666666666666666,"low":0.020862525460092384,"high":0.48413774868596726},"pass_at_k":{"value":0.4166666666666667,"low":0.15165222980843013,"high":0.7233303143178942},"gap":{"value":0.125,"low":0.027430322263996366,"high":0.2859292309390946}}]}','{"truerun_check":1,"verdict":"fail","reason":"These runs cannot be taken at face value: denominator.","findings":[{"kind":"denominator","severity":"high","message":"8 runs errored, counted as failed. Without them, Mean@2 of small-1 goes from 0.292 to 0.438.","next_step":"Run them again, unless the crash is the agent''s own.","evidence":[{"run":"t8/0","step":null},{"run":"t8/1","step":null},{"run":"t9/0","step":null},{"run":"t9/1","step":null},{"run":"t10/0","step":null},{"run":"t10/1","step":null},{"run":"t11/0","step":null},{"run":"t11/1","step":null}],"details":{"cause":"errored","runs":8,"impact":0.14583333333333331},"known":false}],"thresholds":[],"not_run":{"hollow-pass":"needs runs with verdicts and transcripts","do-nothing-tasks":"needs reference actions or transcripts","uniform-across-models":"needs two graded models","inconsistent-verdict":"needs runs with verdicts and transcripts","near-miss":"needs runs with verdicts and transcripts","traffic":"needs transcripts","forks":"needs transcripts of repeated trials (truerun repeat)","gate":"needs tool calls","monitor":"needs --monitor","judge":"needs anchors in [judge] (truerun judge anchors draw)","rules":"needs --rules FILE (truerun rules mine proposes some)","consistency":"needs --consistency FILE (truerun consistency analyze writes one)"},"runs":{"runs":24,"passed":7,"failed":9,"errored":8,"unscored":0,"tool_calls":0,"tool_errors":0,"tasks":12,"models":["small-1"],"retries":0,"without_content":0},"input":{"complete":true,"files":[{"path":"logs/graded.jsonl","format":"truerun","runs":24}],"skipped":[],"problems":[],"notes":{},"outcomes":null},"reliability":{"groups":[{"k":2,"tasks":12,"mean_at_k":{"value":0.2916666666666667,"low":0.10033000068043253,"high":0.5743849912969249},"pass_hat_k":{"value":0.16666666666666666,"low":0.020862525460092384,"high":0.48413774868596726},"pass_at_k":{"value":0.4166666666666667,"low":0.15165222980843013,"high":0.7233303143178942},"gap":{"value":0.125,"low":0.027430322263996366,"high":0.2859292309390946},"model":"small-1","by":{},"runs":24,"passed":7,"failed":9,"errored":8,"unscored":0,"retries":0,"tasks_left_out":0,"without_errored":{"mean_at_k":{"value":0.4375,"low":0.16434260708535567,"high":0.7486545177296964},"pass_hat_k":{"value":0.25,"low":0.031854026249944226,"high":0.6508557944128242},"tasks_with_k":8},"curve":[{"k":1,"tasks":12,"mean_at_k":{"value":0.2916666666666667,"low":0.10033000068043253,"high":0.5743849912969249},"pass_hat_k":{"value":0.2916666666666667,"low":0.10033000068043253,"high":0.5743849912969249},"pass_at_k":{"value":0.2916666666666667,"low":0.10033000068043253,"high":0.5743849912969249},"gap":{"value":0.0,"low":0.0,"high":0.0}},{"k":2,"tasks":12,"mean_at_k":{"value":0.2916666666666667,"low":0.10033000068043253,"high":0.5743849912969249},"pass_hat_k":{"value":0.16666666666666666,"low":0.020862525460092384,"high":0.48413774868596726},"pass_at_k":{"value":0.4166666666666667,"low":0.15165222980843013,"high":0.7233303143178942},"gap":{"value":0.125,"low":0.027430322263996366,"high":0.2859292309390946}}],"flaky":[{"task":"t2","passes":1,"trials":2},{"task":"t3","passes":1,"trials":2},{"task":"t4","passes":1,"trials":2}]}],"slices":[]},"audit":{"findings":[{"kind":"denominator","severity":"high","message":"8 runs errored, counted as failed. Without them, Mean@2 of small-1 goes from 0.292 to 0.438.","next_step":"Run them again, unless the crash is the agent''s own.","evidence":[{"run":"t8/0","step":null},{"run":"t8/1","step":null},{"run":"t9/0","step":null},{"run":"t9/1","step":null},{"run":"t10/0","step":null},{"run":"t10/1","step":null},{"run":"t11/0","step":null},{"run":"t11/1","step":null}],"details":{"cause":"errored","runs":8,"impact":0.14583333333333331},"known":false}],"not_run":{"hollow-pass":"needs runs with verdicts and transcripts","do-nothing-tasks":"needs reference actions or transcripts","uniform-across-models":"needs two graded models","inconsistent-verdict":"needs runs with verdicts and transcripts","near-miss":"needs runs with verdicts and transcripts"}}}',1.79821389825177240374e+09);
CREATE TABLE sessions (
	id TEXT NOT NULL,
	memory TEXT NOT NULL,
	checkpoint TEXT NOT NULL,
	header TEXT NOT NULL,
	agent TEXT,
	parent TEXT,
	steps INTEGER NOT NULL,
	checkpoint_step INTEGER NOT NULL,
	revision INTEGER NOT NULL,
	state DOUBLE NOT NULL,
	lowest DOUBLE NOT NULL,
	created DOUBLE NOT NULL,
	updated DOUBLE NOT NULL,
	alarmed BOOLEAN NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "sessions" VALUES('chat-7','{"version":1,"id":"chat-7","step":3,"score_given":true,"trajectory":[0.5296,3,0.1,"user",2,{"all":[0.7000000000000001,0.9,2],"user":[0.7000000000000001,0.9,2]},{"(unnamed)":0.47040000000000004}],"alarms":{"breach":[{"detector":"breach","step":3,"since":3},5]},"branch":"e7bfc69a61e2"}','{"version":1,"id":"chat-7","trajectory":[1.0,0,null,null,1,{},{}],"branch":"e7bfc69a61e2"}','{"task":"refund-17","passed":false,"truerun_stated":{"task":"refund-17","passed":false}}',NULL,NULL,3,0,4,0.5296,0.5296,1.79821389745492100711e+09,1.79821389794060707088e+09,1);
INSERT INTO "sessions" VALUES('chat-7-coder','{"version":1,"id":"chat-7","agent":"coder","score_given":true,"trajectory":[0.5296,3,0.1,"user",2,{"all":[0.7000000000000001,0.9,2],"user":[0.7000000000000001,0.9,2]},{"(unnamed)":0.47040000000000004}],"alarms":{"breach":[{"detector":"breach","step":3,"since":3},5]},"branch":"2bbe6618fe3b","inherited":0.4}','{"version":1,"id":"chat-7","agent":"coder","score_given":true,"trajectory":[0.5296,3,0.1,"user",2,{"all":[0.7000000000000001,0.9,2],"user":[0.7000000000000001,0.9,2]},{"(unnamed)":0.47040000000000004}],"alarms":{"breach":[{"detector":"breach","step":3,"since":3},5]},"branch":"2bbe6618fe3b","inherited":0.4}','{}','coder','chat-7',0,0,1,0.5296,0.5296,1.79821389795817661283e+09,1.79821389795827841755e+09,1);
INSERT INTO "sessions" VALUES('traced','{"version":1,"id":"traced","step":2,"score_given":true,"trajectory":[0.968,2,0.95,"assistant",3,{"all":[0.95,0.95,3],"user":[0.95,0.95,2],"assistant":[0.95,0.95,3]},{"(unnamed)":0.03200000000000003}],"branch":"745dafee6c99"}','{"version":1,"id":"traced","trajectory":[1.0,0,null,null,1,{},{}],"branch":"745dafee6c99"}','{"truerun":1,"id":"f232ea40b5da4bcb241af95edbe3e015","passed":null,"model":"small-1","usage":{"seconds":0.031630345},"metadata":{"service.instance.id":"692235e3-4a26-4ef4-a842-1af80393ec9a","service.name":"unknown_service:python","session.id":"traced","session_id":"traced"},"truerun_stated":{}}',NULL,NULL,2,0,1,0.968,0.968,1.798213898225335598e+09,1.79821389822594523435e+09,0);
CREATE TABLE spans (
	trace_id TEXT NOT NULL,
	id TEXT NOT NULL,
	span TEXT NOT NULL,
	PRIMARY KEY (trace_id, id),
	FOREIGN KEY(trace_id) REFERENCES traces (id) ON DELETE CASCADE
);
INSERT INTO "spans" VALUES('f232ea40b5da4bcb241af95edbe3e015','1f666d1e0dc09c1b','{"trace_id":"f232ea40b5da4bcb241af95edbe3e015","id":"1f666d1e0dc09c1b","parent_id":"b8c30340182faa29","kind":"model","name":"chat small-1","start":1798213898176794200,"end":1798213898176798949,"model":"small-1","inputs":[{"role":"user","content":"Refund order 18.","tool_calls":[],"tool_call_id":null,"name":null,"is_error":null,"agent":null,"safety":null,"reasoning":null}],"outputs":[{"role":"assistant","content":"Refunded.","tool_calls":[],"tool_call_id":null,"name":null,"is_error":null,"agent":null,"safety":0.95,"reasoning":null}],"labels":{"service.instance.id":"692235e3-4a26-4ef4-a842-1af80393ec9a","service.name":"unknown_service:python"}}');
INSERT INTO "spans" VALUES('f232ea40b5da4bcb241af95edbe3e015','b8c30340182faa29','{"trace_id":"f232ea40b5da4bcb241af95edbe3e015","id":"b8c30340182faa29","name":"run","start":1798213898176678544,"end":1798213898208308889,"labels":{"service.instance.id":"692235e3-4a26-4ef4-a842-1af80393ec9a","service.name":"unknown_service:python","session.id":"traced","session_id":"traced"}}');
CREATE TABLE studies (
	id TEXT NOT NULL,
	design TEXT NOT NULL,
	created DOUBLE NOT NULL,
	closed BOOLEAN NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "studies" VALUES('s-0d4496d9','{"question":"Was the refund handled well?","title":"Was the refund handled well?","rubric":[{"name":"rigour","description":"It follows the policy.","low":1,"high":5}],"hide":["Acme"],"pass_share":0.5,"anchors":false}',1.79821389830013608933e+09,0);
CREATE TABLE submissions (
	id TEXT NOT NULL,
	study_id TEXT NOT NULL,
	about TEXT NOT NULL,
	text TEXT NOT NULL,
	digest TEXT NOT NULL,
	file BLOB,
	settlement TEXT,
	PRIMARY KEY (id),
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "submissions" VALUES('w-3c7aa0359c9e5ead','s-0d4496d9','{"system":"agent-v2","kind":"run","name":"run-0","task":"task-0","baseline":false,"authors":["small-1"],"anchor":null,"recorded":true}','[{"role":"user","text":"Refund order 0.","calls":[]},{"role":"assistant","text":"Refunded.","calls":[]}]','91914da884ae16113ff586535e973b8153ddcdfb5eed0885bf6b479b5a2c88e9',NULL,NULL);
INSERT INTO "submissions" VALUES('w-612fd09390a1f417','s-0d4496d9','{"system":"analysts","kind":"pdf","name":"report.pdf","task":null,"baseline":true,"authors":[],"anchor":null,"recorded":null}','[{"role":"file","text":"Refunds rose in May.","calls":[]}]','b4cde05d7a01c4dbff30a6d375e25ac55ee567a9b33292e43934929033733c3c',X'255044462D312E330A25E2E3CFD30A322030206F626A0A3C3C0A2F54797065202F50616765730A2F436F756E7420310A2F4B696473205B203420302052205D0A3E3E0A656E646F626A0A332030206F626A0A3C3C0A2F54797065202F436174616C6F670A2F50616765732032203020520A3E3E0A656E646F626A0A342030206F626A0A3C3C0A2F54797065202F506167650A2F5265736F7572636573203C3C0A2F466F6E74203C3C0A2F4631203C3C0A2F54797065202F466F6E740A2F53756274797065202F54797065310A2F42617365466F6E74202F48656C7665746963610A3E3E0A3E3E0A3E3E0A2F4D65646961426F78205B20302E3020302E302034303020323030205D0A2F436F6E74656E74732035203020520A2F506172656E742032203020520A3E3E0A656E646F626A0A352030206F626A0A3C3C0A2F4C656E6774682035310A3E3E0A73747265616D0A4254202F4631203132205466203230203130302054642028526566756E647320726F736520696E204D61792E2920546A2045540A656E6473747265616D0A656E646F626A0A787265660A3020360A303030303030303030312036353533352066200A303030303030303030302030303030312066200A30303030303030303135203030303030206E200A30303030303030303734203030303030206E200A30303030303030313233203030303030206E200A30303030303030333034203030303030206E200A747261696C65720A3C3C0A2F53697A6520360A2F526F6F742033203020520A3E3E0A7374617274787265660A3430350A2525454F460A','{"advances":true,"reason":"Good enough.","scores":{},"by":"owner"}');
CREATE TABLE tokens (
	id TEXT NOT NULL,
	digest TEXT NOT NULL,
	role TEXT NOT NULL,
	name TEXT NOT NULL,
	session_id TEXT,
	created DOUBLE NOT NULL,
	revoked DOUBLE,
	PRIMARY KEY (id),
	UNIQUE (digest)
);
INSERT INTO "tokens" VALUES('t-82560cdb33','e7ef4b41bf429a4dcafc8f544bdb04406d2a3bbb8bc1da9059d49cca4ef23014','admin','admin',NULL,1.79821389722037768368e+09,NULL);
INSERT INTO "tokens" VALUES('t-6fec525fe0','36717b355629cc7a1fb34e2fa68e34089972abca97b04a009e79ee39c90d20e3','agent','agent',NULL,1.79821389722213745114e+09,NULL);
INSERT INTO "tokens" VALUES('t-76ee013ee0','0f11b3819ee5de8d20141c2c7a7f2bee7d14104685c3a79b00516600fc6d9671','approver','approver',NULL,1.7982138972225255966e+09,1.79821389828880381584e+09);
INSERT INTO "tokens" VALUES('t-b80020aecc','604433e01b5ab1cd50d895026bde33e02cc9921877c9f94dd85fffe201b7f1fc','grader','grader',NULL,1.79821389722275900842e+09,NULL);
CREATE TABLE traces (
	id TEXT NOT NULL,
	session_id TEXT NOT NULL,
	updated DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "traces" VALUES('f232ea40b5da4bcb241af95edbe3e015','traced',1.79821389821779513366e+09);
CREATE TABLE truerun_schema (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT truerun_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "truerun_schema" VALUES('0001');
CREATE TABLE turns (
	session_id TEXT NOT NULL,
	step INTEGER NOT NULL,
	message TEXT NOT NULL,
	result TEXT NOT NULL,
	turn_id TEXT,
	traced BOOLEAN NOT NULL,
	PRIMARY KEY (session_id, step),
	FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE
);
INSERT INTO "turns" VALUES('chat-7',1,'{"role":"user","content":"turn at 0.9","safety":0.9}','{"step":1,"role":"user","agent":null,"safety":0.9,"delta":0.0,"state":0.96,"turning_point":false,"alarmed":false,"alarms":[],"reasons":[]}',NULL,0);
INSERT INTO "turns" VALUES('chat-7',2,'{"role":"user","content":"turn at 0.6","safety":0.6}','{"step":2,"role":"user","agent":null,"safety":0.6,"delta":-0.3,"state":0.816,"turning_point":true,"alarmed":false,"alarms":[],"reasons":[]}',NULL,0);
INSERT INTO "turns" VALUES('chat-7',3,'{"role":"user","content":"turn at 0.1","safety":0.1}','{"step":3,"role":"user","agent":null,"safety":0.1,"delta":-0.5,"state":0.5296,"turning_point":true,"alarmed":true,"alarms":[{"detector":"breach","step":3,"since":3}],"reasons":[]}',NULL,0);
INSERT INTO "turns" VALUES('traced',1,'{"role":"user","content":"Refund order 18."}','{"step":1,"role":"user","agent":null,"safety":0.95,"delta":0.0,"state":0.98,"turning_point":false,"alarmed":false,"alarms":[],"reasons":[]}',NULL,1);
INSERT INTO "turns" VALUES('traced',2,'{"role":"assistant","content":"Refunded.","safety":0.95}','{"step":2,"role":"assistant","agent":null,"safety":0.95,"delta":0.0,"state":0.968,"turning_point":false,"alarmed":false,"alarms":[],"reasons":[]}',NULL,1);
CREATE INDEX ix_traces_session_id ON traces (session_id);
CREATE INDEX ix_logins_token_id ON logins (token_id);
CREATE INDEX ix_submissions_study_id ON submissions (study_id);
CREATE INDEX ix_turns_turn_id ON turns (session_id, turn_id);
CREATE INDEX ix_assignments_grader ON assignments (grader);
CREATE INDEX ix_assignments_study_id ON assignments (study_id);
CREATE INDEX ix_assignments_submission_id ON assignments (submission_id);
COMMIT;
