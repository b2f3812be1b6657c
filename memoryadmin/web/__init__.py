"""Pages. A view parses, calls a service and presents."""
