"""A guard, recall and tools for the agents themselves. It imports no Django."""
