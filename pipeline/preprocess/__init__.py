"""Continuous recordings in; the trial table and clean epochs out."""
