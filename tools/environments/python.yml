# The interpreter for tests, benchmarks and Python linters, whose packages come from requirements files.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
