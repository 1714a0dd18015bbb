"""Studies, and the experiment files that describe them.

To add a study, add a folder here with `study.toml`, whose first line describes it, and `study.py`, whose
`STUDY` is a subclass of `Study`. Like a user's study, it imports only `ipd_benchmarks.authoring` and
other public names. `tournament` is no study, but the file form of `tournament` and `sweep`.
"""
