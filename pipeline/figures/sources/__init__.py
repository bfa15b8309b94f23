"""Distributed sources, dipoles, and the readouts at the dipoles (Figs 8, 9 and 11A of Gijsen et al. 2021)."""
