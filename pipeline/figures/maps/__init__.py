"""Which model explains the EEG, where and when (Fig 10 of Gijsen et al. 2021)."""
