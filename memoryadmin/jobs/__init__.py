"""Background work, on Procrastinate. Job arguments hold no memory content and no person's id."""
