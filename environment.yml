# From this folder: conda env create -f environment.yml && conda activate smoothbench
name: smoothbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # The same versions as `make study`, so that both give the same numbers.
  - pip:
      - --constraint constraints.txt
      - --editable .
