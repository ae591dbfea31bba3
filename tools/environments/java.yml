# What Spark runs on, and what fetches its Delta jars when the machine has no Maven.
channels:
  - conda-forge
dependencies:
  - openjdk=17
  - maven=3.9
