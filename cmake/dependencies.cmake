# Finds the prebuilt libraries that the Makefile installs.
find_package(Threads REQUIRED)
find_package(Arrow CONFIG REQUIRED)
find_package(Parquet CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(CURL REQUIRED)
find_package(GTest CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(re2 CONFIG REQUIRED)
find_package(roaring CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
# These come with Arrow.
find_library(AZURE_BLOBS_LIBRARY azure-storage-blobs REQUIRED)
find_library(AZURE_COMMON_LIBRARY azure-storage-common REQUIRED)
find_library(AZURE_CORE_LIBRARY azure-core REQUIRED)
find_library(ICU_LIBRARY icuuc REQUIRED)
find_library(ICU_LOCALES_LIBRARY icui18n REQUIRED)
find_library(STEMMER_LIBRARY stemmer REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
# It replaces malloc whole. Replacing only operator new would break RocksDB, which mixes the two.
find_library(TCMALLOC_LIBRARY tcmalloc_minimal REQUIRED)

find_path(BOOST_HEADERS boost/beast.hpp REQUIRED)
add_library(boost INTERFACE IMPORTED)
target_include_directories(boost INTERFACE ${BOOST_HEADERS})

# RocksDB's own CMake package asks for the headers of every compression library.
find_library(ROCKSDB_LIBRARY rocksdb REQUIRED)
find_path(ROCKSDB_HEADERS rocksdb/db.h REQUIRED)
add_library(rocksdb SHARED IMPORTED)
set_target_properties(rocksdb PROPERTIES IMPORTED_LOCATION ${ROCKSDB_LIBRARY})
target_include_directories(rocksdb INTERFACE ${ROCKSDB_HEADERS})

find_library(QUICKJS_LIBRARY quickjs PATH_SUFFIXES quickjs REQUIRED)
find_path(QUICKJS_HEADERS quickjs/quickjs.h REQUIRED)
add_library(quickjs STATIC IMPORTED)
set_target_properties(quickjs PROPERTIES IMPORTED_LOCATION ${QUICKJS_LIBRARY})
target_include_directories(quickjs INTERFACE ${QUICKJS_HEADERS})

add_library(duckdb SHARED IMPORTED)
set_target_properties(duckdb PROPERTIES IMPORTED_LOCATION ${DUCKDB_ROOT}/lib/libduckdb.so)
target_include_directories(duckdb INTERFACE ${DUCKDB_ROOT}/include)
target_compile_definitions(duckdb INTERFACE PARALLAX_DUCKDB_VERSION="v${DUCKDB_VERSION}")
