"""Agreement, aggregation and the comparison of systems, as plain functions free of Django."""
