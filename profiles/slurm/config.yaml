# snakemake --profile profiles/slurm     (see docs/cluster.md)
executor: slurm
jobs: 100
latency-wait: 60
retries: 1   # a job that ran out of time goes on from its last finished batch

default-resources:
  # slurm_account: my_account
  # slurm_partition: my_partition
  mem_mb: 2000
  runtime: 30   # minutes

# Raise these to give a job more cores, and its memory with them.
set-threads:
  simulate: 1
  fit: 1
  analysis: 1

set-resources:
  fit:
    mem_mb: 1500
    runtime: 120
