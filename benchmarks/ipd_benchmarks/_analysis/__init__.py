"""From a run to measures, as DataFrames."""
