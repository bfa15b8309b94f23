# The supplementary comparisons of Gijsen et al. (2021), here on a simulated study. To run them on
# recordings, copy `learners`, `hierarchy` and `comparisons` into your own config.
output: results/supplement
simulate: {}
events:
  column: trial_type
  stimuli: {low: low, high: high, catch: catch}

learners:
  DC: {model: dirichlet_categorical}
  HMM: {model: hidden_markov}
  rivals: {model: rivals}
  DC_no_forgetting: {model: dirichlet_categorical, tau: 0}
  DC_no_catch: {model: dirichlet_categorical, catch_trials: false}

hierarchy:
  learners: [DC, HMM, rivals]   # the two variants appear only below

comparisons:
  # S4: every model takes part in each comparison, with no stepwise reduction.
  factorial_statistic: {by: statistic, models: [DC, HMM]}
  factorial_readout: {by: readout, models: [DC, HMM]}
  # S6: expected frequencies in place of exceedance probabilities.
  class_frequency: {by: learner, models: [null, DC, HMM], measure: expected_frequency, threshold: 0.75}
  order_frequency: {by: statistic, models: [DC-TP1, DC-TP2], measure: expected_frequency, threshold: 0.7}
  statistic_frequency: {by: statistic, models: [DC-SP, DC-AP, DC-TP1], measure: expected_frequency, threshold: 0.7}
  # S7: variants of DC, and both orders as one family.
  no_forgetting: {by: learner, models: [null, DC_no_forgetting, HMM], threshold: 0.99}
  no_catch: {by: learner, models: [null, DC_no_catch, HMM], threshold: 0.99}
  catch_or_not: {by: learner, models: [null, DC, DC_no_catch], threshold: 0.99}
  pooled_orders:
    families: {SP: DC-SP, AP: DC-AP, TP: [DC-TP1, DC-TP2]}
