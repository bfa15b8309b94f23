"""The sequences, and what learners make of them (Figs 1C, 4, 5, S1 and S2 of Gijsen et al. 2021)."""
