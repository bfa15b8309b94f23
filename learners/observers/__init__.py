"""Observers of continuous stimuli, and the fitting and statistics that they share."""
