# The S3 server of the engine suite, and what installs its emulators of Azure and Google Cloud Storage.
channels:
  - conda-forge
dependencies:
  - seaweedfs=4.18
  - nodejs=24
  - go-nocgo=1.26
