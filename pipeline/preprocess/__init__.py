"""From a subject's recordings to their trial table, epochs and quality record."""
