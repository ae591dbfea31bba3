# patchelf points the packaged program at its libraries. The others are here for their licence notices alone.
channels:
  - conda-forge
dependencies:
  - patchelf=0.19
  - mimalloc=3
  - xsimd=14
