"""Bringing a run of an earlier format up to today's. One that is only read is left as it is."""

import sqlite3

FORMAT_VERSION = 3

# Format 1 didn't say why a match ended. Its one game of turns was tic-tac-toe, where only an illegal move
# ends the game in its maker's defeat.
_ENDING_IN_FORMAT_1 = """
CASE WHEN arm NOT IN (SELECT name FROM main.arms WHERE env_id = 'tictactoe-v0') THEN 'length'
     WHEN outcome = 2 * ((rounds - 1) % 2) - 1 THEN 'forfeit'
     ELSE 'result' END
"""
_UPGRADE_TO_2 = f"""
BEGIN;
ALTER TABLE matches ADD COLUMN ended_by TEXT NOT NULL DEFAULT 'length';
UPDATE matches SET ended_by = {_ENDING_IN_FORMAT_1} WHERE ended_by != {_ENDING_IN_FORMAT_1};
PRAGMA user_version = 2;
COMMIT;
"""
# A temporary view hides the table of the same name, for this connection alone.
_DISGUISE_AS_2 = f"CREATE TEMP VIEW matches AS SELECT *, {_ENDING_IN_FORMAT_1} AS ended_by FROM main.matches"

# Format 3 keeps the batch jobs whose replies are not yet collected.
BATCH_TABLES = """
CREATE TABLE {schema}.batches (token TEXT PRIMARY KEY, job TEXT NOT NULL);
CREATE TABLE {schema}.batch_calls (
    arm TEXT, player TEXT, player_a TEXT, player_b TEXT, repetition INTEGER, seat INTEGER,
    round INTEGER, phase TEXT, attempt INTEGER,
    request TEXT NOT NULL, settings TEXT NOT NULL, token TEXT, number INTEGER,
    PRIMARY KEY (token, number)
);
"""
_UPGRADE_TO_3 = f"BEGIN; {BATCH_TABLES.format(schema='main')} PRAGMA user_version = 3; COMMIT;"
_DISGUISE_AS_3 = BATCH_TABLES.format(schema="temp")

_STEPS = {2: (_UPGRADE_TO_2, _DISGUISE_AS_2), 3: (_UPGRADE_TO_3, _DISGUISE_AS_3)}


def migrate(connection: sqlite3.Connection, in_place: bool) -> None:
    ((version,),) = connection.execute("PRAGMA user_version")
    for step, (upgrade, disguise) in _STEPS.items():
        if version < step:
            connection.executescript(upgrade if in_place else disguise)
