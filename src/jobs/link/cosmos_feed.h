#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "jobs/link/cosmos_account.h"
#include "jobs/link/follower.h"

namespace parallax::jobs::link {

// Follows one container of a Cosmos DB account.
//
// A load is the latest-version feed from its beginning. If the source has the all-versions feed,
// that takes over from where it stood before the load. Otherwise the first feed goes on, and
// deletes are found by *reconciliation*: listing the source's keys, while the feed is still read.
class CosmosFeed {
 public:
  // The references must outlive it.
  struct Context {
    store::Store& store;
    const Settings& settings;
    CosmosAccount& account;
    const std::string& generation;
  };

  CosmosFeed(const Context& context, CosmosAccount::Remote remote, Target target);

  const std::string& rid() const { return remote_.rid; }
  Follower::Member member();
  Timestamp current_as_of() const;

  // As those of Follower.
  [[nodiscard]] Result<Follower::Time> Advance(const std::stop_token& stop);
  [[nodiscard]] Status SetGoal(const std::stop_token& stop);
  bool has_caught_up() const;

 private:
  CosmosAccount::Feed feed() const;
  std::string Checkpoint() const;

  [[nodiscard]] Status BeginLoad(const std::stop_token& stop);
  [[nodiscard]] Status EndLoad(const std::stop_token& stop);
  // Gives each slice the etag at which that feed now ends as its goal.
  [[nodiscard]] Status FindEnds(CosmosAccount::Feed feed, const std::stop_token& stop);
  [[nodiscard]] Status ReadPage(std::size_t index, const std::stop_token& stop);
  [[nodiscard]] Status AddVersion(const document::Value& change, std::vector<Row>& rows);
  [[nodiscard]] Status Reconcile(const std::stop_token& stop);
  bool IsReconciliationDue() const;

  const Context context_;
  const CosmosAccount::Remote remote_;
  Target target_;

  // The checkpoint.
  std::vector<Slice> slices_;  // None until a load has begun.
  bool is_loading_ = true;
  bool has_all_versions_ = false;
  bool must_reconcile_ = false;  // It may hold documents whose deletes no feed will bring.
  Timestamp reconciled_;

  std::vector<Slice> unlisted_;  // What the reconciliation under way has left.
  bool needs_goal_ = false;      // It was asked for during a load.
  bool wants_reconciliation_ = false;
};

}  // namespace parallax::jobs::link
