"""The strategy language.

Text is parsed (`parser`) and checked (`checker`) into a `tree`. Once the match's setting is known the tree
becomes a `machine`, which runs one match (`scalar`), runs many (`arrays`), or unfolds into a `table`.
"""
