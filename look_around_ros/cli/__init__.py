"""The `look-around` command: one module a verb."""
