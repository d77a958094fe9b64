#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>

#include "base/result.h"
#include "jobs/preset.h"

namespace parallax::jobs::link {

// A container or a collection. It has the same name on both sides.
struct Name {
  std::string database;
  std::string container;

  std::string path() const { return database + '/' + container; }
  auto operator<=>(const Name&) const = default;
};

// The definition of a link.
struct Settings {
  // Checks all that can be checked without the source. No error quotes the connection string.
  [[nodiscard]] static Result<Settings> Of(const Definition& definition);

  bool is_mongo() const { return endpoint.empty(); }
  std::string target() const;  // Such as "shop/*".
  bool Covers(const Name& other) const;

  JobId id = 0;
  std::string name;
  Name scope;          // An empty part stands for all.
  std::string origin;  // The source's hosts, which are no secret.

  std::string mongo_uri;

  // These are for Cosmos DB.
  std::string endpoint;  // With no final slash.
  std::string key;       // As bytes.
  std::string certificate;
  std::int64_t request_units_per_second = 0;  // 0 for no limit.
  std::chrono::milliseconds poll{0};
  std::chrono::seconds reconcile{0};  // 0 for never.
};

}  // namespace parallax::jobs::link
