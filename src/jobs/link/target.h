#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/link/services.h"
#include "jobs/link/upstream.h"

namespace parallax::jobs::link {

// Every memo of a link starts with this.
inline constexpr std::string_view kMemoPrefix = "link/";
inline constexpr std::string_view kLeftOutPrefix = "link/left/";

// Refuses a name that some container has which is not this link's.
[[nodiscard]] Status CheckIsFree(const store::Catalog& catalog, const Name& name,
                                 const Settings& link);

// Those that the link has filled, whether or not its job still exists.
std::vector<std::shared_ptr<const store::Container>> ContainersOf(const store::Catalog& catalog,
                                                                  std::string_view link);

// Whether the source's own rules let it remove the document by `time`, for its age.
bool HasLapsed(const Services& services, const store::Container& container,
               const store::Document& document, Timestamp time);

// A set of document keys, which takes 8 bytes for each.
class Census {
 public:
  void Add(std::string_view key);
  bool Has(std::string_view key);

 private:
  std::vector<std::uint64_t> hashes_;
  bool is_sorted_ = true;
};

// The local container that stands for one of the source's. Not thread-safe, and of no more use
// after any failure.
class Target {
 public:
  // Makes it with `settings` if it does not exist. `services` must outlive the result.
  [[nodiscard]] static Result<Target> Open(const Services& services, const Settings& link,
                                           const Name& name, store::ContainerSettings settings);

  const store::Container& container() const { return *container_; }
  bool exists() const;
  std::uint64_t documents() const;

  const std::string& checkpoint() const { return checkpoint_; }  // Empty at first.
  const std::map<std::string, std::string>& left_out() const { return left_out_; }  // By key.
  std::uint64_t TakeChanges() { return std::exchange(changes_, 0); }

  [[nodiscard]] Status SetDefaultTtl(std::optional<std::int32_t> seconds);

  // Commits rows and checkpoint together. It returns before the sync, so that the next rows can be
  // fetched meanwhile.
  [[nodiscard]] Status Write(std::span<const Row> rows, std::string checkpoint,
                             const std::stop_token& stop);
  // Waits until all that was written is on disk.
  [[nodiscard]] Status Settle();

  // Between these two, every key that is written or counted is known to be at the source. The
  // second removes all other documents.
  void BeginCensus() { census_.emplace(); }
  void Count(std::string_view key);
  [[nodiscard]] Status EndCensus(const std::stop_token& stop);

 private:
  Target(const Services& services, std::shared_ptr<const store::Container> container)
      : services_(&services), container_(std::move(container)) {}

  [[nodiscard]] Status Admit(const std::stop_token& stop) const;
  [[nodiscard]] Status Apply(store::Transaction& transaction, const Row& row) const;
  // Gives false, having done nothing, if the row must wait for the next transaction.
  [[nodiscard]] Result<bool> Remove(store::Transaction& transaction, const Row& row) const;
  void Remember(const Row& row);

  const Services* services_;
  std::shared_ptr<const store::Container> container_;
  std::string checkpoint_;
  std::map<std::string, std::string> left_out_;
  std::optional<Census> census_;
  std::future<Status> unsynced_;
  std::uint64_t changes_ = 0;
};

}  // namespace parallax::jobs::link
