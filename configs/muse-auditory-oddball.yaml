# An auditory oddball recorded with a four-channel Muse headband: one subject, six runs.
# Data: Alexandre Barachant (BSD-3-Clause), github.com/NeuroTechX/eeg-notebooks_v0.1,
# data/auditory/P300, converted to BIDS with MNE-BIDS.
# This is all that a study needs: everything else has a default. With one subject, the maps
# show fixed effects, which say nothing about other people.
output: results/muse-auditory-oddball

data:
  bids_root: data/muse-auditory-oddball
  task: auditoryoddball

events:
  column: trial_type             # of events.tsv; the EDF files hold no markers
  stimuli: {standard: [standard], deviant: [deviant]}      # name: the values that mean it
