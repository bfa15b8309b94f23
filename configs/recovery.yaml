# The model recovery study of Gijsen et al. (2021), S5 Fig, with the forgetting rate fixed at its true value.
# It needs no EEG:  snakemake recovery --cores all --configfile configs/recovery.yaml
output: results/recovery

learners:
  DC: {model: dirichlet_categorical, conventions: gijsen2021, tau: 0.00722}   # a half-life of 96 stimuli
  HMM: {model: hidden_markov, conventions: gijsen2021}
fit: {covariates: [], weight_precision: 1000}
hierarchy: {follow: DC-TP1, readout_method: variational}

recovery:
  sequences: roving
  n_runs: 5
  n_trials: 800
  n_subjects: [40]
  noise_variance: [750]     # add levels, or group sizes, for power curves
  n_repeats: 100
