"""One open link, for any other panel or a class."""
