"""Prison years, with a settlement that rewards falling behind."""
