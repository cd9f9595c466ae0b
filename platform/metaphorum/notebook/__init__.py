"""What `import metaphorum` offers: analysing DataFrames, and a client for a site."""
