#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "flow/connectors/spool.h"
#include "flow/connectors/target.h"

namespace parallax::flow {

// A target in the store, whose progress is a memo. A load may be too large for one transaction, so
// it is spooled whole, and then applied a block at a time. Each block commits with a memo that says
// which is next, so after a crash the rest follows, and no row is written twice.
class StagedTarget : public Target {
 public:
  StagedTarget(const Services& services, Endpoint sink, std::string owner)
      : services_(services), sink_(std::move(sink)), owner_(std::move(owner)) {}

  Result<Progress> Open(const std::stop_token& stop) final;

 protected:
  // Nothing if there is none, or no such container or table yet.
  [[nodiscard]] virtual Result<std::optional<std::string>> ReadMemo() = 0;
  // Where Apply writes.
  virtual store::ContainerId container() const = 0;
  // Applies the records, and writes the memo, in one transaction.
  [[nodiscard]] virtual Status Apply(std::string_view block, std::string memo) = 0;

  // Comes before each block. It waits out a short overload, as a client would.
  [[nodiscard]] Status AwaitRoom(store::ContainerId container, const std::stop_token& stop) const;

  std::unique_ptr<Spool> NewSpool() const;
  [[nodiscard]] Status Drain(Spool& spool, const Progress& next, const std::stop_token& stop);
  [[nodiscard]] Status Save(const Progress& progress);

  const Services& services() const { return services_; }
  const Endpoint& sink() const { return sink_; }
  const std::string& owner() const { return owner_; }
  const Progress& progress() const { return progress_; }

 private:
  Status DrainFrom(Spool& spool, std::size_t first, const Progress& next,
                   const std::stop_token& stop);

  const Services& services_;
  const Endpoint sink_;
  const std::string owner_;
  Progress progress_;
};

// The name of that memo, and the start of that of any other that the sink keeps.
inline std::string MemoOf(std::string_view owner) { return "flow/" + std::string(owner); }

}  // namespace parallax::flow
