# Simulated people reach for a target while the cursor is sometimes rotated (Kim, Chua & Hu 2025).
# All six models are fitted, and each is then simulated from its fits for the confusion matrix.
output: results/motor-adaptation
behaviour:
  family: motor_adaptation
  simulate:
    model: PIECE
    n_subjects: 16
    n_trials: 1200
    parameters: {sigma_r: 5, sigma_c: 0.4, bias: 0.5}
