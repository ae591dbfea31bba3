# The MySQL server that the engine suite captures from.
channels:
  - conda-forge
dependencies:
  - mysql-server=9
