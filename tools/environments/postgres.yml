# The database that the tests capture changes from.
channels:
  - conda-forge
dependencies:
  - postgresql=18
