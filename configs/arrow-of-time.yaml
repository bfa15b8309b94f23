# Simulated people say whether a dot's movement runs forward or backward (Meding et al. 2019).
output: results/arrow-of-time
behaviour:
  family: arrow_of_time
  # With the extra `network` installed, add network to this list.
  models: [heuristic, heuristic_early, ideal, residual_dependence]
  simulate:
    model: heuristic
    n_subjects: 8
    n_trials: 4800        # 200 series at each of 24 exponents and lengths, for steady thresholds
  n_recovered: 8
