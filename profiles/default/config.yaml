# Snakemake applies this profile by itself.

# A killed run needs no --unlock: the study holds a lock that ends with its process.
nolock: true
rerun-incomplete: true
# The jobs are few and alike, and the default scheduler starts a solver to order them.
scheduler: greedy
quiet: [host]
