"""One module per job. Services check permissions, so that a page and a command cannot disagree."""
