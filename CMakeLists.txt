cmake_minimum_required(VERSION 3.29)
project(lakeload VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_BUILD_RPATH "${CMAKE_PREFIX_PATH}/lib;${CMAKE_PREFIX_PATH}/lib/mariadb")

find_package(Arrow REQUIRED)
find_package(Parquet REQUIRED)
find_package(simdjson REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(re2 REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(GTest REQUIRED)
find_library(MARIADB_LIBRARY mariadb PATH_SUFFIXES mariadb REQUIRED)
foreach(name aws-cpp-sdk-core aws-cpp-sdk-identity-management aws-cpp-sdk-s3 aws-cpp-sdk-sts aws-crt-cpp aws-c-common
    azure-core azure-identity azure-storage-blobs azure-storage-common)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  list(APPEND CLOUD_LIBRARIES ${${name}_LIBRARY})
endforeach()
find_library(ODBC_LIBRARY odbc REQUIRED)
find_library(PQ_LIBRARY pq REQUIRED)
find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
find_library(RDKAFKA_LIBRARY rdkafka REQUIRED)
find_library(ROARING_LIBRARY roaring REQUIRED)
find_library(ZLIB_LIBRARY z REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

add_library(lakeload_settings INTERFACE)
target_include_directories(lakeload_settings INTERFACE src tests)
target_compile_definitions(lakeload_settings INTERFACE LAKELOAD_VERSION="${PROJECT_VERSION}" JSON_USE_IMPLICIT_CONVERSIONS=0)
target_compile_options(lakeload_settings INTERFACE -Wall -Wextra -Werror -Wno-missing-field-initializers)
# GCC would clear and copy small objects with "rep" instructions, which take long to start.
target_compile_options(lakeload_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
# The loader seeks every symbol in the libraries in turn, so those that only other libraries use must come last.
target_link_options(lakeload_settings INTERFACE LINKER:--as-needed)
target_link_libraries(lakeload_settings INTERFACE
  Arrow::arrow_shared Parquet::parquet_shared simdjson::simdjson nlohmann_json::nlohmann_json re2::re2
  CURL::libcurl ICU::uc OpenSSL::Crypto ${RDKAFKA_LIBRARY} ${ROARING_LIBRARY} ${XXHASH_LIBRARY} ${ZLIB_LIBRARY}
  ${MARIADB_LIBRARY} ${ODBC_LIBRARY} ${PQ_LIBRARY} ${SQLITE_LIBRARY} yaml-cpp::yaml-cpp)

# One precompiled header serves every target.
file(GENERATE OUTPUT headers.cc CONTENT "")
add_library(lakeload_headers OBJECT ${CMAKE_BINARY_DIR}/headers.cc)
target_link_libraries(lakeload_headers PRIVATE lakeload_settings)
target_precompile_headers(lakeload_headers PRIVATE
  <chrono> <filesystem> <format> <functional> <future> <map> <ranges> <set> <thread>
  <arrow/api.h> <arrow/io/interfaces.h> <nlohmann/json.hpp>)

# Makes the sources of the given folders of src/ one unity unit.
function(lakeload_part name)
  list(TRANSFORM ARGN REPLACE "(.+)" "src/\\1/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(lakeload_${name} OBJECT ${sources})
  target_link_libraries(lakeload_${name} PRIVATE lakeload_settings)
  target_precompile_headers(lakeload_${name} REUSE_FROM lakeload_headers)
  target_sources(lakeload_core PRIVATE $<TARGET_OBJECTS:lakeload_${name}>)
endfunction()

function(lakeload_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE lakeload_core lakeload_settings)
  target_precompile_headers(${name} REUSE_FROM lakeload_headers)
endfunction()

add_library(lakeload_core STATIC)
# One unit, so that the path from JSON to columns is inlined across its files.
lakeload_part(rows base columnar json)
target_compile_options(lakeload_rows PRIVATE $<$<CONFIG:Release>:-O3>)

lakeload_part(events source/debezium source/kafka)
target_compile_options(lakeload_events PRIVATE $<$<CONFIG:Release>:-O3>)

lakeload_part(delta delta)
lakeload_part(lake destination/lake)
lakeload_part(load load)
lakeload_part(model model store)
lakeload_part(ops ops)
lakeload_part(source source/file source/singer source/text)
lakeload_part(capture source/capture)
lakeload_part(postgres source/postgres)
lakeload_part(postgres_log source/postgres_log)
lakeload_part(drivers source/driver source/mysql source/odbc source/sqlite)
lakeload_part(trigger source/trigger)
lakeload_part(expression expression)
lakeload_part(transform transform)

# A load spends next to no time in these, so they are optimised less, to shorten a first build. They come last, as the
# linker keeps the first copy of a template.
lakeload_part(cli cli)
lakeload_part(pipeline config pipeline)
lakeload_part(databricks destination/databricks)
lakeload_part(cloud cloud)
set(LESS_OPTIMISED -O1 -munroll-only-small-loops -mvzeroupper)  # The precompiled header has these two from -O2.
foreach(name cli pipeline databricks cloud)
  target_compile_options(lakeload_${name} PRIVATE "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:${LESS_OPTIMISED}>")
endforeach()
set_source_files_properties(src/cloud/azure.cc src/cloud/s3.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(lakeload_core INTERFACE ${CLOUD_LIBRARIES})

lakeload_program(lakeload src/cli/main.cc)
file(CREATE_LINK lakeload ${CMAKE_BINARY_DIR}/target-databricks SYMBOLIC)

lakeload_program(lakeload_faulty tests/support/faulty_main.cc)
file(GLOB simulation CONFIGURE_DEPENDS tests/simulation/*.cc)
lakeload_program(lakeload_simulation ${simulation})
target_link_options(lakeload_simulation PRIVATE
  LINKER:--wrap=open,--wrap=close,--wrap=write,--wrap=fsync,--wrap=mkdir,--wrap=link,--wrap=rename,--wrap=unlink)
file(GLOB fuzz CONFIGURE_DEPENDS tests/fuzz/*.cc)
lakeload_program(lakeload_fuzzer ${fuzz})
target_link_options(lakeload_fuzzer PRIVATE -fsanitize=fuzzer)
file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/*.cc)
lakeload_program(lakeload_unit_tests ${unit_tests})
target_link_libraries(lakeload_unit_tests PRIVATE GTest::gtest_main)
