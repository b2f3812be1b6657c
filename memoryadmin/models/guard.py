"""What the guard in the agents' process records."""
