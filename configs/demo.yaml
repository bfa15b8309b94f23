# The demo, and what `snakemake` runs when it is given no config: a simulated roving study, written as
# BIDS recordings and analysed from those files. Its effects are far larger than any real ones.
output: results/demo

simulate: {n_subjects: 12, n_runs: 2, n_trials: 800}

events:
  column: trial_type
  stimuli: {low: [low], high: [high], catch: [catch]}

sequence_test: {surrogates: roving}
