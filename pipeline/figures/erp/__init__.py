"""Event-related potentials and mismatch responses (Figs 6 and 7 of Gijsen et al. 2021)."""
