#include "jobs/link/link_task.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "document/json_writer.h"
#include "jobs/link/cosmos_follower.h"
#include "jobs/link/mongo_follower.h"

namespace parallax::jobs::link {
namespace {

// A turn ends by then, so that the job can be paused or changed.
constexpr std::chrono::milliseconds kLongestRest{250};

class LinkTask final : public Task {
 public:
  LinkTask(const Services& services, Settings settings, std::shared_ptr<Rendezvous> rendezvous)
      : services_(services), settings_(std::move(settings)), rendezvous_(std::move(rendezvous)) {}

  std::vector<store::ContainerId> followed() const override { return {}; }
  bool needs_history() const override { return false; }
  std::string source() const override { return settings_.origin; }

  Result<Report> Work(const std::stop_token& stop) override {
    Result<Report> report = Step(stop);
    if (!report) follower_.reset();
    return report;
  }

  // Without its bookmark, the link loads everything again.
  Status Reset(const std::stop_token& /*stop*/) override {
    follower_.reset();
    return Bookmark::Erase(services_.store, settings_.id);
  }

  Status Forget(const std::stop_token& stop) override { return Reset(stop); }

 private:
  Result<Report> Step(const std::stop_token& stop) {
    const std::uint64_t requested = RestUntilDue(stop);
    const auto is_gone = [](const Follower::Member& member) { return !member.target->exists(); };
    if (follower_ == nullptr || std::ranges::any_of(follower_->members(), is_gone)) {
      follower_.reset();
      pursued_ = 0;
      ASSIGN_OR_RETURN(follower_, settings_.is_mongo()
                                      ? FollowMongo(services_, settings_)
                                      : FollowCosmos(services_, settings_, rendezvous_->throttle));
    }
    if (pursued_ == 0 && requested != 0) {
      RETURN_IF_ERROR(follower_->SetGoal(stop));
      pursued_ = requested;
    }
    ASSIGN_OR_RETURN(due_, follower_->Advance(stop));
    if (pursued_ != 0 && follower_->has_caught_up()) RETURN_IF_ERROR(Announce());
    return Describe();
  }

  // Gives the latest request to catch up, or 0 if all have been met.
  std::uint64_t RestUntilDue(const std::stop_token& stop) {
    Rendezvous& shared = *rendezvous_;
    std::unique_lock lock(shared.mutex);
    shared.changed.wait_until(lock, stop,
                              std::min(due_, std::chrono::steady_clock::now() + kLongestRest),
                              [&] { return pursued_ == 0 && shared.requested > shared.met; });
    return shared.requested > shared.met ? shared.requested : 0;
  }

  Status Announce() {
    for (const Follower::Member& member : follower_->members())
      RETURN_IF_ERROR(member.target->Settle());
    const std::vector<std::string> omissions = Omissions();
    const std::scoped_lock lock(rendezvous_->mutex);
    rendezvous_->met = std::exchange(pursued_, 0);
    rendezvous_->omission = omissions.empty() ? "" : omissions.front();
    rendezvous_->changed.notify_all();
    return {};
  }

  std::vector<std::string> Omissions() const {
    std::vector<std::string> sentences;
    for (const auto& [name, reason] : follower_->skipped())
      sentences.push_back(Formatted("{} is not followed: {}", name.path(), reason));
    for (const Follower::Member& member : follower_->members()) {
      const auto& left_out = member.target->left_out();
      if (left_out.empty()) continue;
      sentences.push_back(Formatted("{}: {} left out, such as {}",
                                    member.target->container().path(), left_out.size(),
                                    left_out.begin()->second));
    }
    return sentences;
  }

  Report Describe() const {
    Report report{.due_in = std::chrono::milliseconds(0),
                  .remote_lag = follower_->lag(),
                  .warnings = Omissions()};
    for (const auto& [name, caveats] : follower_->caveats()) {
      for (const std::string& caveat : caveats)
        report.warnings.push_back(name.path() + ": " + caveat);
    }
    bool is_loading = false;
    document::JsonWriter json(report.progress);
    json.BeginObject().Key("containers").BeginArray();
    for (const auto& [target, is_member_loading, deletes] : follower_->members()) {
      is_loading |= is_member_loading;
      report.changes += target->TakeChanges();
      json.BeginObject().Key("name").String(target->container().path());
      json.Key("phase").String(is_member_loading ? "loading" : "following");
      json.Key("documents").Integer(static_cast<std::int64_t>(target->documents()));
      json.Key("deletes").String(deletes).EndObject();
    }
    json.EndArray().Key("phase").String(is_loading ? "loading" : "following").EndObject();
    return report;
  }

  const Services& services_;
  const Settings settings_;
  const std::shared_ptr<Rendezvous> rendezvous_;
  std::unique_ptr<Follower> follower_;
  Follower::Time due_;
  std::uint64_t pursued_ = 0;  // The request that the follower's goal is for, if any.
};

}  // namespace

std::shared_ptr<Task> MakeLinkTask(const Services& services, Settings settings,
                                   std::shared_ptr<Rendezvous> rendezvous) {
  return std::make_shared<LinkTask>(services, std::move(settings), std::move(rendezvous));
}

}  // namespace parallax::jobs::link
