# A P300 game with 17 channels: one subject's training run, 768 flashes in eight blocks.
# Data: Brain Invaders 2012, by Van Veen, Barachant, Andreev, Cattan, Rodrigues and Congedo, GIPSA-lab
# (CC BY 4.0), doi:10.5281/zenodo.2649006, converted to BIDS with MNE-BIDS.
# Every 12 flashes hold two targets, so the draws are not independent, and each epoch overlaps the next.
output: results/brain-invaders-p300

data:
  bids_root: data/brain-invaders-p300
  task: p300

events:
  column: trial_type             # of events.tsv
  stimuli: {nontarget: [nontarget], target: [target]}      # name: the values that mean it
  # run_pause_s: 5               # would restart the learners with each block

preprocess:                      # Fz, the ground, is marked bad in channels.tsv and is interpolated
  highpass_hz: 1
  lowpass_hz: 30
