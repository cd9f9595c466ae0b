"""Tags for the templates that draw a stimulus."""
