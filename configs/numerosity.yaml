# 64 people say which of two clouds held more coins (Barretto-García et al. 2023, doi:10.1038/s41562-023-01643-4).
# The data are not bundled; docs/observers.md says where they are from.
output: results/numerosity
behaviour:
  family: contraction_bias
  table: data/numerosity_comparison/trials.csv.gz   # subject, trial, stim1, stim2, chose_first
  # columns: {subject: participant}   # for any column that your table names otherwise
  fixed: {lapse: 0, bias: 0}
  contraction_bias:
    prior_range: [5, 28]          # the range of the first cloud
    equal_within: 1               # no pair is equal, so those one coin apart stand in
