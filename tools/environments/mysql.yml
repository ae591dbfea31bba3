# The MySQL server that the engine suite captures from, and the client that runs its printed statements.
channels:
  - conda-forge
dependencies:
  - mysql-client=9
  - mysql-server=9
