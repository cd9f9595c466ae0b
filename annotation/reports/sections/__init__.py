"""Each module turns part of a report's data into one section of its document."""
