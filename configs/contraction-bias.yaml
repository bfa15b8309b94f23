# Simulated people say which of two bars was longer (Ashourian & Loewenstein 2011).
output: results/contraction-bias
behaviour:
  family: contraction_bias
  simulate:
    model: uniform_prior
    n_subjects: 16
    n_trials: 600
    parameters: {sigma_1: 0.13, sigma_2: 0.1}
    spread: 0.03
  contraction_bias:
    distractor: 1.8       # on half of the trials, memory of the first bar is this many times noisier
  n_recovered: 8
