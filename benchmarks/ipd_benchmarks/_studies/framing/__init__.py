"""One game under its own name and as three workplace stories."""
