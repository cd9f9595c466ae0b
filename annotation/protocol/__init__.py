"""What a round asks and shows, and what its answers mean. Nothing here reads the database."""
