"""Files of memories: their format, how they are read, and what is taken out of a memory on its way in."""
