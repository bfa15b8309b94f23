"""The evidence before any threshold, and what may limit it."""
