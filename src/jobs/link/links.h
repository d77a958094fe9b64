#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jobs/link/services.h"
#include "jobs/mirror/verify.h"
#include "jobs/runtime.h"

namespace parallax::jobs::link {

inline constexpr std::string_view kLinkKind = "link";

struct Rendezvous;
struct Settings;

// The jobs that keep read-only copies of a Cosmos DB account or a MongoDB cluster. Thread-safe.
// Must outlive the runtime that has its preset.
class Links {
 public:
  explicit Links(Services services) : services_(std::move(services)) {}

  jobs::Preset Preset();

  // Waits for the link to catch up, and compares every document with the source's.
  [[nodiscard]] Result<mirror::Comparison> Verify(Runtime& jobs, std::string_view name,
                                                  std::size_t most_examples,
                                                  const std::stop_token& stop);

  // Waits for the link to catch up, deletes it, and makes its containers writable. If the job has
  // been deleted already, it does only the last. Gives the paths of the containers.
  [[nodiscard]] Result<std::vector<std::string>> CutOver(Runtime& jobs, std::string_view name,
                                                         const std::stop_token& stop);

 private:
  std::shared_ptr<Rendezvous> RendezvousOf(JobId id);
  [[nodiscard]] Result<Settings> SettingsOf(std::string_view name) const;
  [[nodiscard]] Status CheckSource(const Definition& definition);
  // Gives what the link has left out, if anything.
  [[nodiscard]] Result<std::string> CatchUp(Runtime& jobs, const Settings& link,
                                            const std::stop_token& stop);
  [[nodiscard]] Status Release(const store::Container& container) const;

  const Services services_;
  std::mutex mutex_;
  std::map<JobId, std::weak_ptr<Rendezvous>> rendezvous_;  // Guarded by mutex_.
};

}  // namespace parallax::jobs::link
