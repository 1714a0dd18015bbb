"""Defaults that functions and commands share. This imports nothing, so that `ipd --help` stays quick."""

DEFAULT_CONCURRENCY = 16
