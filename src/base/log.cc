#include "base/log.h"

#include <array>
#include <atomic>
#include <string>
#include <utility>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/format.h"
#include "base/printable.h"

namespace parallax::log {
namespace {

constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                spdlog::level::err};
constexpr const char* kTextPattern = "%Y-%m-%dT%H:%M:%S.%eZ %l %v";
constexpr const char* kJsonPattern =
    R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})";
// Longer lines are split by the tools that collect them, and a piece could pass for a line.
constexpr std::size_t kMostTextBytes = 2000;

std::atomic<Level> least_level = Level::kInfo;
std::atomic<Format> line_format = Format::kText;
std::array<std::atomic<std::uint64_t>, kLevels.size()> event_counts;

spdlog::logger& Logger() {
  static const auto kLogger = [] {
    auto logger = spdlog::stderr_logger_mt("parallax");
    logger->set_level(spdlog::level::debug);
    logger->set_pattern(kTextPattern, spdlog::pattern_time_type::utc);
    return logger;
  }();
  return *kLogger;
}

std::string Shortened(std::string_view text) {
  return std::string(text.substr(0, kMostTextBytes)) + (text.size() > kMostTextBytes ? "..." : "");
}

// A JSON string.
std::string Quoted(std::string_view text) {
  std::string escaped;
  for (const char c : Shortened(text)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return '"' + EscapeControls(escaped) + '"';
}

void Write(Level level, std::string_view message, Fields fields) {
  ++event_counts[std::to_underlying(level)];
  if (!IsOn(level)) return;
  const bool is_json = line_format == Format::kJson;
  std::string line = is_json ? Quoted(message) : EscapeControls(Shortened(message));
  for (const auto& [name, value] : fields) {
    line += is_json ? Formatted(R"(,"{}":)", name) : Formatted(" {}=", name);
    line += Quoted(value);
  }
  Logger().log(kLevels[std::to_underlying(level)], spdlog::string_view_t(line));
}

}  // namespace

void Configure(Level least, Format format) {
  least_level = least;
  line_format = format;
  Logger().set_pattern(format == Format::kJson ? kJsonPattern : kTextPattern,
                       spdlog::pattern_time_type::utc);
}

bool IsOn(Level level) { return level >= least_level.load(std::memory_order_relaxed); }

std::uint64_t EventCount(Level level) { return event_counts[std::to_underlying(level)]; }

void Debug(std::string_view message, Fields fields) { Write(Level::kDebug, message, fields); }
void Info(std::string_view message, Fields fields) { Write(Level::kInfo, message, fields); }
void Warning(std::string_view message, Fields fields) { Write(Level::kWarning, message, fields); }
void Error(std::string_view message, Fields fields) { Write(Level::kError, message, fields); }

}  // namespace parallax::log
