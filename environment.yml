# The compiler and the libraries that lakeload links. libarrow brings the rest: OpenSSL, and the AWS and Azure SDKs.
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=14.4
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  - libarrow=25.0.0
  - libparquet=25.0.0
  - simdjson=4.6
  - libcurl=8.23
  - librdkafka=2.14
  - libpq=18
  - mariadb-connector-c=3.4
  - unixodbc=2.3
  - libsqlite=3
  - yaml-cpp=0.8
  - cli11=2.7
  - nlohmann_json=3.12
  - xxhash=0.8
  - croaring=4.7
  - zlib=1.3
  - re2=2025.11.05
  - icu=78
  - gtest=1.18
