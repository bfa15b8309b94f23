"""Each subject's quality page, and the methods of preprocessing."""
