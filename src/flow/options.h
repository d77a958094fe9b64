#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/value.h"

namespace parallax::flow {

// The options of a source or a sink, each of which is taken once. One of the wrong type gives the
// fallback, and is reported by Finish. The values must outlive it.
class Options {
 public:
  // Replaces any of that name. Does nothing if the value is missing or null.
  void Set(std::string_view name, const document::Value& value);

  bool Has(std::string_view name) const { return values_.contains(name); }

  std::string Text(std::string_view name, std::string_view fallback = "");
  bool Flag(std::string_view name, bool fallback = false);
  std::int64_t Number(std::string_view name, std::int64_t fallback = 0);  // Never negative.
  std::vector<std::string> Texts(std::string_view name);  // One string counts as a list.

  // Each takes names with spaces between them. The second accepts only false, zero and emptiness.
  void Ignore(std::string_view names);
  void IgnoreIfOff(std::string_view names);

  void Refuse(ErrorCode code, std::string message);

  // Gives the first fault, and refuses whatever has not been taken.
  [[nodiscard]] Status Finish();

 private:
  const document::Value* Take(std::string_view name);
  const document::Value* Take(std::string_view name, document::Type type, std::string_view wanted);

  std::map<std::string, const document::Value*, std::less<>> values_;
  Status status_;
};

}  // namespace parallax::flow
