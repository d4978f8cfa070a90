-- A hub's database of version 1, dumped. Every later hub must open it, so it is never rewritten.
PRAGMA auto_vacuum = FULL;
BEGIN TRANSACTION;
CREATE TABLE devices (id INTEGER PRIMARY KEY, device TEXT NOT NULL UNIQUE, name TEXT);
INSERT INTO "devices" VALUES(1,'cart-3','Cart 3');
CREATE TABLE fixes (
    id INTEGER PRIMARY KEY, device_id INTEGER NOT NULL, arrived INTEGER NOT NULL, time REAL NOT NULL,
    status TEXT NOT NULL, building, floor, room TEXT, x REAL, y REAL, radius REAL, confidence REAL,
    heard INTEGER NOT NULL, known INTEGER NOT NULL, reason TEXT
);
INSERT INTO "fixes" VALUES(1,1,1798749863,1700000000.0,'ok','east',1,'007',2.5,-3.0,1.5,0.9,12,11,NULL);
INSERT INTO "fixes" VALUES(2,1,1798749863,1700000010.0,'unknown',NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,0,'no access point is in the model');
CREATE TABLE logins (
    id TEXT PRIMARY KEY, digest TEXT NOT NULL, role TEXT NOT NULL, name TEXT NOT NULL, created REAL NOT NULL
);
INSERT INTO "logins" VALUES('463d1ff101524862','c62feb3e828c3890d97c5840fba3898d39b6a4e5a39145a153cff8a084afd49a','viewer','reception',1.79874986333524703981e+09);
CREATE TABLE settings (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
INSERT INTO "settings" VALUES(1,'{"history_days":7.0,"history_megabytes":1000,"webhook_url":null,"unit":"m"}');
CREATE TABLE zones (id TEXT PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO "zones" VALUES('968ee708f91f','{"building":null,"floor":1,"name":"lab","kind":"room","polygon":[[0.0,0.0],[4.0,0.0],[4.0,4.0]],"rooms":[],"dwell":10.0,"id":"968ee708f91f"}');
INSERT INTO "zones" VALUES('dd493ca0dab4','{"building":null,"floor":null,"name":"upstairs","kind":"zone","polygon":null,"rooms":["007"],"dwell":10.0,"id":"dd493ca0dab4"}');
CREATE INDEX fixes_by_device ON fixes (device_id, time);
COMMIT;
PRAGMA application_id = 1162628931;
PRAGMA user_version = 1;
