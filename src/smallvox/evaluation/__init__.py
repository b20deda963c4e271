"""Error counts, tables and the report."""
