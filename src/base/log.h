#pragma once

#include <string_view>

// Timestamped lines on standard error, for the operator. Thread-safe.
namespace parallax::log {

void Info(std::string_view message);
void Warning(std::string_view message);

}  // namespace parallax::log
