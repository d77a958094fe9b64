#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "tools/protocol.h"

namespace parallax::bench {

enum class Workload : std::uint8_t {
  kPreload,  // Upserts each key once, however long that takes.
  kUpsert,   // Replaces the documents of uniformly random keys with new telemetry.
  kRead,     // Reads uniformly random keys.
  kQuery,    // Sends the queries in turn, over and over.
};

struct LoadOptions {
  std::uint16_t port = 0;
  Workload workload = Workload::kPreload;
  int connections = 64;
  std::int64_t keys = 200'000;
  double seconds = 10;
  double rate = 0;  // The most requests a second, or 0 for no limit.
  std::vector<std::string> queries;
  // Give each run on a server its own: a system may skip a write that changes nothing.
  std::uint64_t seed = 1;
};

struct LoadFigures {
  std::int64_t operations = 0;
  std::chrono::steady_clock::time_point start;  // Once every connection was ready.
  std::chrono::duration<double> elapsed{};      // Until the last reply.
  std::chrono::duration<double> p50{};
  std::chrono::duration<double> p99{};
};

// Drives a server on loopback from this one thread. Each connection sends its next request as soon
// as it has the reply to the last, and the rate allows. Stops at the first request that fails.
[[nodiscard]] Result<LoadFigures> RunLoad(Protocol& protocol, const LoadOptions& options);

}  // namespace parallax::bench
