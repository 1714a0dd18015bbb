"""The run store: one SQLite file, described in docs/formats.md."""
