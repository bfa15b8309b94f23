# Simulated people say where they felt each of 2, 3 or 5 taps on the forearm (Goldreich & Tong 2013).
output: results/cutaneous-rabbit
behaviour:
  family: cutaneous_rabbit
  simulate:
    model: low_speed
    n_subjects: 12
    n_trials: 240
    parameters: {tau: 0.1, sigma_s: 1}
  cutaneous_rabbit:
    report: positions     # or length; or comparison, the task of the tau effect
