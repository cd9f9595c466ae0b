"""Results as pages, plots and exports."""
