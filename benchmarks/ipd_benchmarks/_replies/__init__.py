"""Second looks at what models said in a run. The run itself is only read."""
