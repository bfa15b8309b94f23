"""The saved figures and the HTML report."""
