#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/value.h"
#include "jobs/pipeline.h"
#include "store/catalog.h"

namespace parallax::jobs {

// Never reused, so it can name what a sink keeps. An implied job has its container's.
using JobId = store::ParentId;

// Jobs that were applied are children of the account, of this kind, with definitions as bodies.
inline constexpr std::string_view kJobChildKind = "job";

// Valid only during the call that it is passed to.
struct Definition {
  JobId id = 0;  // 0 while a new job is only being checked.
  std::string_view name;
  const document::Value& json;  // {kind, name, ...}
};

// One kind of job. Its functions may be called from several threads at once.
struct Preset {
  struct Field {
    std::string_view name;
    bool can_change = false;  // Once the job exists, without a new start.
    bool is_secret = false;   // Never shown again.
    bool is_kept = false;     // A definition that leaves it out keeps the job's own.
  };

  std::string kind;
  // Beside those that every job has. The runtime refuses any other.
  std::vector<Field> fields;

  // Checks a definition and builds its parts, quickly and changing nothing. It is called whenever
  // the parts are needed: at each start of the server, and after they have failed with kNotFound.
  std::function<Result<Pipeline>(const Definition&)> make;

  // Optional. Called before `make` when a definition is applied, to create what it needs.
  std::function<Status(const Definition&)> prepare;

  // Optional. Gives the definition, as a JSON object, of the job that a container has just by
  // existing, if any. That job is named DATABASE/CONTAINER and goes with the container. A kind that
  // has this cannot be applied or deleted, and its `fields` are not checked.
  std::function<std::optional<std::string>(const store::Container&)> implied_by;
};

}  // namespace parallax::jobs
