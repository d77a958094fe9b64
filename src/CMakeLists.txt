# One static library per folder. USES names the modules below it; WRAPS names the third-party
# libraries that it keeps to itself.
function(parallax_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "USES;WRAPS")
  string(REPLACE "/" "_" name ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${module_USES} PRIVATE ${module_WRAPS})
endfunction()

parallax_module(base WRAPS spdlog::spdlog OpenSSL::Crypto Threads::Threads ${ICU_LIBRARY}
                ${ICU_LOCALES_LIBRARY} ${UTF8PROC_LIBRARY})
parallax_module(document USES base WRAPS simdjson::simdjson ${DECIMAL_LIBRARY})
parallax_module(audit USES document)
parallax_module(net USES base WRAPS boost OpenSSL::SSL)
parallax_module(store USES document WRAPS rocksdb ${XXHASH_LIBRARY})
parallax_module(feed USES store)
parallax_module(lake USES feed roaring::roaring Arrow::arrow_shared WRAPS Parquet::parquet_shared
                ${AZURE_BLOBS_LIBRARY} ${AZURE_COMMON_LIBRARY} ${AZURE_CORE_LIBRARY} ${XXHASH_LIBRARY})
parallax_module(import USES document WRAPS Arrow::arrow_shared Parquet::parquet_shared ${ICU_LIBRARY})
parallax_module(plan USES lake)
parallax_module(external USES import plan WRAPS Parquet::parquet_shared)
parallax_module(routines USES plan WRAPS boost re2::re2 ${ICU_LIBRARY} ${ICU_LOCALES_LIBRARY}
                ${UTF8PROC_LIBRARY} ${XXHASH_LIBRARY} ${ZLIB_LIBRARY})
parallax_module(engine USES routines WRAPS duckdb boost ${ICU_LIBRARY} ${ICU_LOCALES_LIBRARY}
                ${UTF8PROC_LIBRARY})
parallax_module(lang/syntax USES base WRAPS ${UTF8PROC_LIBRARY})
parallax_module(lang/nosql USES lang_syntax document WRAPS boost re2::re2 ${STEMMER_LIBRARY}
                ${UTF8PROC_LIBRARY})
parallax_module(lang/mongo USES document WRAPS pcre2 ${UTF8PROC_LIBRARY})
parallax_module(index USES feed lang_mongo lang_nosql roaring::roaring)
parallax_module(summary USES engine lang_nosql)
parallax_module(mongo USES index)
parallax_module(metastore USES store)
parallax_module(lang/tsql USES external lang_syntax metastore plan)
parallax_module(lang/tsql/batch USES lang_tsql)
parallax_module(sql USES audit engine lang_tsql_batch)
parallax_module(sql/system USES sql)
parallax_module(lang/kql/functions USES engine)
parallax_module(lang/kql USES lang_syntax lang_kql_functions)
parallax_module(lang/dataflow USES engine lang_syntax)
parallax_module(script USES document WRAPS quickjs rt)
parallax_module(jobs USES feed lang_nosql)
parallax_module(jobs/mirror USES jobs WRAPS roaring::roaring)
parallax_module(jobs/archive USES jobs_mirror lake WRAPS Parquet::parquet_shared)
parallax_module(jobs/trigger USES jobs WRAPS CURL::libcurl)
parallax_module(jobs/link USES jobs_mirror jobs_trigger mongo WRAPS mongo::mongoc_shared)
parallax_module(kusto USES jobs lang_kql sql)
parallax_module(spark USES sql)
parallax_module(flow/connectors USES kusto lang_dataflow WRAPS PostgreSQL::PostgreSQL)
parallax_module(flow USES flow_connectors)
parallax_module(backup USES flow)
parallax_module(verify USES index jobs_mirror lake)
parallax_module(region USES backup net)
parallax_module(api/common USES audit net store)
parallax_module(api/cosmos USES api_common jobs_mirror mongo region script summary)
parallax_module(api/mongo USES api_common jobs mongo WRAPS boost)
parallax_module(api/tds USES api_common sql_system)
parallax_module(api/kusto USES api_common kusto)
parallax_module(api/admin USES api_common backup jobs_link region spark verify)
parallax_module(api/studio USES api_admin api_cosmos import)
parallax_module(cli USES api_studio api_admin api_cosmos api_kusto api_mongo api_tds import jobs_archive jobs_trigger
                WRAPS boost CLI11::CLI11 ${EDIT_LIBRARY} ${UTF8PROC_LIBRARY})
# These are mostly loops over columns, which -O2 leaves scalar.
set_source_files_properties(engine/scan_column.cc lake/column_builder.cc lake/dictionary_reader.cc
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
target_compile_definitions(cli PRIVATE PARALLAX_VERSION="${PROJECT_VERSION}")

# The scripts' API is written in JavaScript, and built in as text.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS script/server_api.js)
file(READ script/server_api.js server_api)
file(CONFIGURE OUTPUT script/server_api.js.h @ONLY
     CONTENT "#pragma once\ninline constexpr const char* kServerApi = R\"js(@server_api@)js\";\n")
target_include_directories(script PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(script INTERFACE LINKER:--wrap=localtime_r)  # See script/confinement.cc.

# So is the SQL catalog, in T-SQL.
file(GLOB catalog_files CONFIGURE_DEPENDS sql/system/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${catalog_files})
foreach(path ${catalog_files})
  file(READ ${path} text)
  string(APPEND definitions "${text}")
endforeach()
file(CONFIGURE OUTPUT sql/system/definitions.sql.h @ONLY
     CONTENT "#pragma once\ninline constexpr const char* kDefinitions = R\"sql(@definitions@)sql\";\n")
target_include_directories(sql_system PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Studio is built in as Vite left it, which the Makefile sees to.
set(studio ${PROJECT_SOURCE_DIR}/studio/dist)
file(GLOB_RECURSE studio_files CONFIGURE_DEPENDS RELATIVE ${studio} ${studio}/*)
foreach(name ${studio_files})
  string(MAKE_C_IDENTIFIER "file_${name}" array)
  string(APPEND arrays "static const unsigned char ${array}[] = {\n#embed \"${studio}/${name}\"\n};\n")
  string(APPEND files "{\"${name}\", ${array}},\n")
endforeach()
configure_file(api/studio/embedded_files.cc.in api/studio/embedded_files.cc @ONLY)
add_library(studio_files OBJECT ${CMAKE_CURRENT_BINARY_DIR}/api/studio/embedded_files.cc)
set_target_properties(studio_files PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(studio_files PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_sources(api_studio PRIVATE $<TARGET_OBJECTS:studio_files>)

add_executable(parallax main.cc)
target_link_libraries(parallax PRIVATE ${TCMALLOC_LIBRARY} cli)
