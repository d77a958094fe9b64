#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "jobs/pipeline.h"
#include "jobs/preset.h"
#include "store/store.h"

namespace parallax::jobs::trigger {

// The container that keeps the changes that an endpoint will not take, or that make the filter
// fail. Copies share one count. Not thread-safe.
class DeadLetters {
 public:
  // From the field deadLetter. Nothing if there is none. `store` must outlive it.
  [[nodiscard]] static Result<std::optional<DeadLetters>> Of(store::Store& store,
                                                             const Definition& definition);

  // Makes the container if there is none.
  [[nodiscard]] Status Create() const;

  // How often a change must have been refused, on its own, before it comes here.
  int attempts() const { return attempts_; }
  std::string place() const { return database_ + '/' + container_; }
  std::uint64_t count() const { return *count_; }  // Of the changes added.

  // The event's body is the JSON that was sent for it. Adding one again replaces the first. The
  // container is made again if it has been deleted.
  [[nodiscard]] Status Add(const Event& event, std::string_view reason);

 private:
  explicit DeadLetters(store::Store& store) : store_(&store) {}

  store::Store* store_;
  JobId id_ = 0;
  std::string trigger_;
  std::string database_;
  std::string container_;
  int attempts_ = 0;
  std::shared_ptr<std::uint64_t> count_ = std::make_shared<std::uint64_t>(0);
};

}  // namespace parallax::jobs::trigger
