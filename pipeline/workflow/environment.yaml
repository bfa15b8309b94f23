# Snakemake's linter wants each rule to name an environment. Jobs run on the Python that started the
# workflow, so this is only what that one needs before `pip install .`; --sdm conda adds nothing.
channels: [conda-forge]
dependencies: [python>=3.11, pip]
