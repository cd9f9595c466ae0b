"""Power, cost and checks before a round is launched."""
