#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

// One line on standard error for each event, for the operator. Any text is safe to pass, since none
// can end a line or a field; secrets are the caller's to leave out. Thread-safe.
namespace parallax::log {

enum class Level : std::uint8_t { kDebug, kInfo, kWarning, kError };
enum class Format : std::uint8_t { kText, kJson };

// Until this is called, it is kInfo and kText. Call it before any other thread logs.
void Configure(Level least, Format format);
bool IsOn(Level level);

// How many there have been, whether or not they were shown.
std::uint64_t EventCount(Level level);

struct Field {
  std::string_view name;  // A plain word, other than time, level and message.
  std::string_view value;
};
using Fields = std::initializer_list<Field>;

void Debug(std::string_view message, Fields fields = {});
void Info(std::string_view message, Fields fields = {});
// Something failed, and the server will try again or do without.
void Warning(std::string_view message, Fields fields = {});
// The server cannot do its job until somebody acts.
void Error(std::string_view message, Fields fields = {});

}  // namespace parallax::log
