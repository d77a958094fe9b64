#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "store/record.h"

// The parts that a job is made of. The runtime calls those of one job from one thread at a time,
// though not always the same one. A call may block, and should end soon after `stop` is requested.
// After a failure the runtime waits, opens the sink again, and reads on from the checkpoint.
namespace parallax::jobs {

// How far a job has come. A sink that keeps one keeps the text that Encode gives.
struct Checkpoint {
  store::Sequence sequence = 0;  // Every change up to this one is dealt with.

  std::string Encode() const { return std::to_string(sequence); }
  [[nodiscard]] static Result<Checkpoint> Decode(std::string_view text);
};

// Where a job begins, or begins again.
struct Start {
  enum class Kind : std::uint8_t { kBeginning, kNow, kTime };

  Kind kind = Kind::kBeginning;
  Timestamp time;
};

struct Event {
  store::Change change;  // Its text belongs to the batch.
  // The version that it replaces or removes, if the source was asked for those. One that was
  // trimmed before the job began is missing, and then the job has never been shown it.
  std::optional<store::Document> previous;
};

// Changes in commit order. There may be none, and the checkpoint still have moved.
class Batch {
 public:
  Batch() = default;
  Batch(Batch&&) noexcept = default;  // A copy would point into the original.
  Batch& operator=(Batch&&) noexcept = default;

  // Gives text that lasts as long as the batch.
  std::string_view Keep(std::string text) { return texts_.emplace_back(std::move(text)); }

  // Leaves all but the first `count` events for the next batch. Requires count > 0.
  void Truncate(std::size_t count);

  std::vector<Event> events;
  Checkpoint checkpoint;  // Just after them.
  bool is_last = true;    // Nothing more was waiting when it was read.

 private:
  std::deque<std::string> texts_;
};

class Source {
 public:
  virtual ~Source() = default;

  // The container whose commits wake the job, and against whose log its lag is measured.
  virtual store::ContainerId container() const = 0;
  // Whether it reads versions that retention would trim, so that the job must pin the log.
  virtual bool needs_history() const = 0;

  [[nodiscard]] virtual Result<Checkpoint> Locate(const Start& start) = 0;
  [[nodiscard]] virtual Result<Batch> Read(const Checkpoint& after,
                                           const std::stop_token& stop) = 0;
};

// Drops or rewrites events. It keeps no state between batches, since any may be read again.
class Transform {
 public:
  virtual ~Transform() = default;
  [[nodiscard]] virtual Status Apply(Batch& batch, const std::stop_token& stop) = 0;
};

class Sink {
 public:
  virtual ~Sink() = default;

  // Comes before the first Write, and again after a failure or a Reset. A sink that commits its
  // checkpoint with its output gives it here (a default one if it has none yet), and so takes each
  // change exactly once. Otherwise the runtime saves it after Write succeeds: at least once.
  [[nodiscard]] virtual Result<std::optional<Checkpoint>> Open() { return std::nullopt; }

  // Succeeds only once the output is durable. It may truncate the batch, to take only its start.
  [[nodiscard]] virtual Status Write(Batch& batch, const std::stop_token& stop) = 0;

  // Makes ready for a replay, by undoing the output and forgetting the checkpoint. It may come
  // before Open, and is called again if it fails or the server dies, until it has succeeded.
  [[nodiscard]] virtual Status Reset(const std::stop_token& /*stop*/) { return {}; }

  // The job has been deleted: removes what only it needed, and leaves the output. It is called
  // once at most, so nothing may depend on it.
  [[nodiscard]] virtual Status Forget(const std::stop_token& /*stop*/) { return {}; }

  // Sentences for the job's status, such as a count of key collisions. Asked for after each batch.
  virtual std::vector<std::string> warnings() const { return {}; }
};

class Task;  // In jobs/task.h.

struct Pipeline {
  std::unique_ptr<Source> source;
  std::unique_ptr<Transform> transform;  // May be null.
  std::unique_ptr<Sink> sink;
  std::shared_ptr<Task> task;  // If set, the three above are not.

  std::string target;  // Where the output goes, for the status. It must hold no secret.
  Start start;
  // Whether the output stands for the whole source. Such a job is replayed only from the beginning,
  // and by itself if it was stopped for so long that it gave up its hold on the log.
  bool mirrors_source = false;
  // How long to gather changes after catching up. Anyone who waits for the job cuts it short.
  std::chrono::milliseconds pace{0};
};

}  // namespace parallax::jobs
