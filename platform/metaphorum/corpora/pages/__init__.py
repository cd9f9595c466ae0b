"""The pages of datasets and uploads."""
