"""Make a `study.toml` from the loose files in a folder."""
