#include "base/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace parallax::log {
namespace {

spdlog::logger& Logger() {
  static const auto kLogger = [] {
    auto logger = spdlog::stderr_logger_mt("parallax");
    logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return logger;
  }();
  return *kLogger;
}

}  // namespace

void Info(std::string_view message) { Logger().info(message); }
void Warning(std::string_view message) { Logger().warn(message); }

}  // namespace parallax::log
