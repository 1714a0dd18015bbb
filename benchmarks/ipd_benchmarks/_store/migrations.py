"""Bringing a run of an earlier format up to today's. One that is only read is left as it is."""

import sqlite3

FORMAT_VERSION = 2

# Format 1 didn't say why a match ended. Its one game of turns was tic-tac-toe, where only an illegal move
# ends the game in its maker's defeat.
_ENDING_IN_FORMAT_1 = """
CASE WHEN arm NOT IN (SELECT name FROM main.arms WHERE env_id = 'tictactoe-v0') THEN 'length'
     WHEN outcome = 2 * ((rounds - 1) % 2) - 1 THEN 'forfeit'
     ELSE 'result' END
"""
_UPGRADE = f"""
BEGIN;
ALTER TABLE matches ADD COLUMN ended_by TEXT NOT NULL DEFAULT 'length';
UPDATE matches SET ended_by = {_ENDING_IN_FORMAT_1} WHERE ended_by != {_ENDING_IN_FORMAT_1};
PRAGMA user_version = 2;
COMMIT;
"""
# A temporary view hides the table of the same name, for this connection alone.
_DISGUISE = f"CREATE TEMP VIEW matches AS SELECT *, {_ENDING_IN_FORMAT_1} AS ended_by FROM main.matches"


def migrate(connection: sqlite3.Connection, in_place: bool) -> None:
    ((version,),) = connection.execute("PRAGMA user_version")
    if version < FORMAT_VERSION:
        connection.executescript(_UPGRADE if in_place else _DISGUISE)
