#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "base/log.h"
#include "base/result.h"
#include "import/options.h"

// What each command does. command_line.cc fills in the arguments, prints any error, and turns it
// into exit status 1.
namespace parallax::cli {

struct ServeArguments {
  std::string data_folder = "parallax-data";
  std::string host = "127.0.0.1";
  std::uint16_t port = 8081;
  std::optional<std::uint16_t> sql_port;
  std::optional<std::uint16_t> mongo_port;
  std::string key;
  std::string lake;
  std::uint32_t lake_retention_seconds = 60 * 60;
  std::uint64_t lake_cache_bytes = 10ULL << 30U;
  std::uint64_t backup_history_bytes = 10ULL << 30U;
  std::string copies_folder;
  std::vector<std::string> file_locations;
  std::string representation = "well-defined";
  std::size_t memory_bytes = 0;  // 0 for the default.
  std::uint32_t query_timeout_seconds = 10 * 60;
  bool reuses_aggregates = true;
  std::uint64_t least_free_disk_bytes = 256 * limits::kMebibyte;
  std::uint32_t feed_retention_seconds = 7 * 24 * 60 * 60;
  std::string certificate_file;
  std::string private_key_file;
  std::string region;
  std::string followed;  // The endpoint of a read region's primary.
  std::string followed_key;
  std::string followed_certificate_file;
  std::string advertised;
  std::uint64_t region_backlog_bytes = 10ULL << 30U;
  std::optional<log::Level> log_level;
  std::optional<log::Format> log_format;
  bool is_quiet = false;
};
[[nodiscard]] Status Serve(const ServeArguments& arguments);

struct QueryArguments {
  std::string database;
  std::string format = "table";
  std::optional<std::string> query;  // "-" for standard input.
  std::vector<std::string> files;
};
[[nodiscard]] Status Sql(const QueryArguments& arguments);
[[nodiscard]] Status Kql(const QueryArguments& arguments);

struct ImportArguments {
  std::string target;  // DB/CONTAINER
  std::vector<std::string> files;
  std::optional<std::string> partition_key;
  bool overwrite = false;
  import::Options options;
};
[[nodiscard]] Status Import(const ImportArguments& arguments);

struct VerifyArguments {
  std::vector<std::string> names;  // With none, everything.
  std::int64_t examples = 10;
};
[[nodiscard]] Status Verify(const VerifyArguments& arguments);

[[nodiscard]] Status PrintStudioLink();

}  // namespace parallax::cli
