# The ODBC driver through which the engine suite reads PostgreSQL.
channels:
  - conda-forge
dependencies:
  - psqlodbc=17
