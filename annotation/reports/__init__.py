"""Result pages and exports."""
