# Snakemake profile for SLURM: `eeg-surprise run study.yaml --slurm`. Needs the `slurm` extra.
# Every rule asks for its own threads, memory and time. Add your site's partition and account with
#   --default-resources slurm_partition=NAME slurm_account=NAME
executor: slurm
jobs: 100
cores: 800
# A job that runs out of memory or time is tried once more, with twice as much.
retries: 1
# Shared file systems can take a while to show a new file.
latency-wait: 60
