#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/clock.h"
#include "document/json_writer.h"
#include "jobs/preset.h"
#include "store/store.h"

namespace parallax::flow {

struct SinkCounts {
  std::int64_t rows() const { return by_marker[0] + by_marker[1] + by_marker[2] + by_marker[3]; }
  SinkCounts& operator+=(const SinkCounts& more);

  std::array<std::int64_t, 4> by_marker{};  // A mirror's retractions count as deletes.
  std::int64_t commits = 0;
  std::int64_t rebuilds = 0;
};

struct Run {
  enum class Trigger : std::uint8_t { kApply, kManual, kSchedule, kContinuous };
  enum class State : std::uint8_t { kQueued, kRunning, kSucceeded, kFailed };

  bool is_over() const { return state >= State::kSucceeded; }
  // As the API shows it.
  void Write(document::JsonWriter& json) const;

  std::int64_t number = 0;
  Trigger trigger = Trigger::kManual;
  State state = State::kQueued;
  std::string parameters;  // Its own, as a JSON object, or empty.
  std::string error;       // While it is running, that of the last attempt.
  Timestamp started;
  Timestamp ended;
  std::map<std::string, std::optional<std::int64_t>> sources;  // Rows, by step.
  std::map<std::string, SinkCounts> sinks;
};

// What a flow remembers beside its sinks' own progress.
struct Memory {
  // How far a sink has read, for when it next writes to a new place.
  struct Position {
    std::int64_t lineage = 0;
    std::int64_t sequence = 0;
  };

  // It forgets the oldest that are over.
  Run& Enqueue(Run::Trigger trigger);
  Run* Find(std::int64_t number);

  std::string identity;        // Random, so that no two flows anywhere take each other's progress.
  std::int64_t epoch = 0;      // Counts its replays.
  store::Sequence origin = 0;  // What "now" is, for a change feed that starts there.
  std::string applied;         // The fingerprint of the definition that it last ran by.
  Timestamp next_time;         // Of its schedule.
  std::deque<Run> runs;        // Oldest first.
  std::map<std::string, Position> positions;  // By sink.
};

// A flow's memory, kept as a note in the store. Thread-safe.
class Journal {
 public:
  // `origin` is for a flow that has none yet.
  [[nodiscard]] static Result<std::shared_ptr<Journal>> Open(store::Store& store, jobs::JobId job,
                                                             store::Sequence origin);

  Journal(store::Store& store, std::string note) : store_(store), note_(std::move(note)) {}

  // Gives what `use` does. Its changes last until the server stops, or else are saved by Save.
  auto With(const auto& use) {
    const std::scoped_lock lock(mutex_);
    return use(memory_);
  }

  [[nodiscard]] Status Save();
  [[nodiscard]] Status Erase();

 private:
  store::Store& store_;
  const std::string note_;
  std::mutex saving_mutex_;  // Held for the whole of a save. Taken before mutex_.
  std::mutex mutex_;
  Memory memory_;  // Guarded by mutex_.
};

}  // namespace parallax::flow
