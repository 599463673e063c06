-- Every later release must open this. Never edit it.
PRAGMA application_id = 1936418928;
PRAGMA user_version = 1;
CREATE TABLE settings (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
CREATE TABLE evaluations (key TEXT PRIMARY KEY, outcome TEXT NOT NULL, checksum INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO settings VALUES ('seed', 123);
INSERT INTO evaluations VALUES ('abababababababababababababababababababababababababababababababab', '{"test": {"": 0.25}, "train": {"": 0.5}, "fit_time": 1.5, "score_time": 0.125, "error": null}', 2856274460);
