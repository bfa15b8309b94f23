"""What the Snakefile needs to plan, start and guard jobs."""
