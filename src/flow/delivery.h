#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "flow/inputs.h"
#include "flow/journal.h"

namespace parallax::flow {

// What one pass over a flow gives each of its sinks.
struct Pass {
  const Services& services;
  const Definition& definition;
  const Binding& binding;
  Moment& moment;
  std::int64_t run = 0;
  std::int64_t epoch = 0;
  store::Sequence origin = 0;
  bool is_forced = false;  // A mirror is to be built anew.
  std::stop_token stop;

  bool is_continuous() const { return definition.mode == Definition::Mode::kContinuous; }
};

// Whether, in a continuous flow, a sink keeps a record of captured changes, and so is no mirror.
bool RecordsChanges(const Binding& binding, const Binding::Sink& sink);

// Brings one sink up to date, pass after pass. Not thread-safe, and of no use after a failure.
class Delivery {
 public:
  // How often a mirror is built anew if its sources can change with no entry in any log.
  static constexpr auto kPollInterval = std::chrono::seconds(60);

  // Hears the counts once all rows have been given, and before they are committed.
  using Observer = std::function<Status(const SinkCounts&)>;

  explicit Delivery(std::string owner) : owner_(std::move(owner)) {}

  // `position` is what the journal has for the sink, and is moved. Gives nothing if there was
  // nothing to do.
  [[nodiscard]] Result<std::optional<SinkCounts>> Deliver(const Pass& pass,
                                                          const Binding::Sink& sink,
                                                          Memory::Position& position,
                                                          const Observer& observer);

  bool polls() const { return polls_; }

 private:
  class Attempt;

  const std::string owner_;
  std::unique_ptr<Target> target_;
  std::string options_;  // That the target was made with.
  Inputs::Shapes shapes_;
  std::int64_t shapes_lineage_ = 0;
  store::Sequence shapes_sequence_ = 0;  // Those of a mirror are of this moment.
  bool polls_ = false;
  std::optional<std::chrono::steady_clock::time_point> last_build_;
};

}  // namespace parallax::flow
