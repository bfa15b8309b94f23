# The analysis of Gijsen et al. (2021), PLoS Comput Biol 17(2):e1008068, for the study's own files
# (osf.io/83pgq). It is tested on simulated files with the same layout and triggers; the real recordings
# have not been run. docs/methods.md says why the defaults differ from these settings.
output: results/gijsen2021

data:
  files: "data/gijsen2021/sub-{subject}/eeg/sub-{subject}_SBL.bdf"

events:
  stimuli: {low: [11, 21], high: [12, 22], catch: [33]}   # the tens digit is the regime
  onset_marker: [128]                                     # follows each code, at the true onset
  run_marker: [126, 127]                                  # start and end; one file holds all five runs

preprocess:
  positions: "data/gijsen2021/sub-{subject}/localization/*.sfp"
  reference: average
  highpass_hz: 0.01
  lowpass_hz: 45
  resample_hz: 512
  blinks: {method: component, channels: [EXG8]}
  reject_uv: auto   # the authors rejected trials by eye; to repeat such a choice, use `bad_trials`

learners:
  DC: {model: dirichlet_categorical, conventions: gijsen2021}
  HMM: {model: hidden_markov, conventions: gijsen2021}

fit: {covariates: [], tau: maximum, weight_precision: 1000}
sequence_test: {enabled: false}
hierarchy: {follow: DC-TP1, readout_method: variational}
