# Snakemake applies this profile by itself.

# A killed run needs no --unlock: the study holds a lock that ends with its process.
nolock: true
rerun-incomplete: true
# File names carry hashes of the code and settings, so nothing else need trigger a rerun.
rerun-triggers: mtime
# The jobs are few and alike, and the default scheduler starts a solver to order them.
scheduler: greedy
quiet: [reason, host]
