#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "document/value.h"
#include "jobs/preset.h"
#include "lang/dataflow/script.h"

namespace parallax::flow {

using Parameters = std::map<std::string, std::string, std::less<>>;  // Each value is JSON.

// A job of the kind `flow`, checked as far as it can be without its data.
struct Definition {
  enum class Mode : std::uint8_t { kOnce, kManual, kContinuous, kScheduled };

  static std::vector<jobs::Preset::Field> Fields();

  // With no `linkedServices` in `json`, it takes `saved_services`, which may be empty.
  [[nodiscard]] static Result<Definition> Read(const document::Value& json,
                                               std::string_view saved_services = {});

  // Its own, with those that an object gives in their place. Refuses one that the script lacks.
  [[nodiscard]] Result<Parameters> ParametersWith(const document::Value& given) const;

  lang::dataflow::Resource resource;
  lang::dataflow::Script script;
  std::string database;
  Parameters parameters;
  std::string linked_services;  // JSON arrays, or empty.
  std::string datasets;

  Mode mode = Mode::kOnce;
  std::chrono::seconds interval{0};
  std::optional<Timestamp> first_time;

  std::string fingerprint;  // Changes with any of the above.
};

}  // namespace parallax::flow
