#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "jobs/link/target.h"

namespace parallax::jobs::link {

// What a link keeps beside the checkpoints of its containers, as a note in the store.
struct Bookmark {
  // One with a new generation, if the job has none.
  [[nodiscard]] static Result<Bookmark> Load(const store::Store& store, JobId job);
  [[nodiscard]] static Status Erase(store::Store& store, JobId job);
  static Bookmark Fresh();

  [[nodiscard]] Status Save(store::Store& store, JobId job) const;

  // A container whose checkpoint has another generation is loaded again.
  std::string generation;
  std::string resume_token;  // Of MongoDB's change stream. Every container has come this far.
};

// Keeps a link's containers equal to their sources. All that it knows can be had again from the
// checkpoints, so after any failure it is thrown away. Not thread-safe.
class Follower {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // How often the source is asked for new containers and settings.
  static constexpr std::chrono::seconds kListingInterval{30};

  struct Member {
    Target* target = nullptr;
    bool is_loading = false;
    std::string_view deletes;  // How they are learnt of.
  };

  virtual ~Follower() = default;

  // Does a brief piece of work, and gives the time at which there is more.
  [[nodiscard]] virtual Result<Time> Advance(const std::stop_token& stop) = 0;

  // has_caught_up() is true once all that the source had at the last SetGoal has been written.
  [[nodiscard]] virtual Status SetGoal(const std::stop_token& stop) = 0;
  virtual bool has_caught_up() const = 0;

  virtual std::vector<Member> members() = 0;
  virtual std::chrono::milliseconds lag() const = 0;

  // Why each container that is not followed is not, and what else differs from the source.
  const std::map<Name, std::string>& skipped() const { return skipped_; }
  const std::map<Name, std::vector<std::string>>& caveats() const { return caveats_; }

 protected:
  // Notes a container that cannot be followed as things are, so that the others still are. Gives
  // back any other failure.
  [[nodiscard]] Status Skip(const Name& name, const Error& error);

  std::map<Name, std::string> skipped_;
  std::map<Name, std::vector<std::string>> caveats_;
};

}  // namespace parallax::jobs::link
