#include "backup/restored_jobs.h"

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>

#include "document/parser.h"
#include "jobs/scheduler.h"

namespace parallax::backup {
namespace {

constexpr auto kOutwardKinds = std::to_array<std::string_view>({"trigger", "link", "flow"});

// Saves the records that `visit` changes.
using JobVisitor = std::function<Status(const store::Child&, std::string_view kind, jobs::Record&)>;
Status VisitJobs(store::Store& store, const JobVisitor& visit) {
  jobs::Scheduler scheduler;
  scheduler.Stop();  // The ledger is saved here, and not a moment later.
  jobs::Ledger ledger(store, scheduler);
  RETURN_IF_ERROR(ledger.Load());
  const auto catalog = store.catalog();
  document::Parser parser;
  for (const auto& [name, job] : catalog->ChildrenOf(store::Child::kAccount, jobs::kJobChildKind)) {
    ASSIGN_OR_RETURN(const document::Value* definition, parser.ParseObject(job->body));
    const jobs::Record before = ledger.Get(job->id);
    jobs::Record record = before;
    RETURN_IF_ERROR(visit(*job, (*definition)["kind"].string(), record));
    if (record.is_paused != before.is_paused ||
        record.checkpoint.sequence != before.checkpoint.sequence) {
      ledger.Put(job->id, record);
    }
  }
  return ledger.Save();
}

}  // namespace

Result<JobPlaces> JobPlaces::Read(store::Store& store) {
  JobPlaces places;
  RETURN_IF_ERROR(
      VisitJobs(store, [&](const auto& job, auto kind, const jobs::Record& record) -> Status {
        places.records_[job.id] = record;
        if (kind != "flow") return {};
        ASSIGN_OR_RETURN(const auto journal, flow::Journal::Open(store, job.id, 0));
        places.positions_[job.id] = journal->With([](auto& memory) { return memory.positions; });
        return {};
      }));
  return places;
}

Status JobPlaces::ReturnTo(store::Store& store) const {
  return VisitJobs(store, [&](const auto& job, auto kind, jobs::Record& record) -> Status {
    if (kind != "flow" && kind != "copy") return {};
    const auto then = records_.find(job.id);
    const bool had_place = then != records_.end() && then->second.source == record.source;
    record.checkpoint.sequence =
        std::min(record.checkpoint.sequence, had_place ? then->second.checkpoint.sequence : 0);
    if (kind != "flow") return {};
    ASSIGN_OR_RETURN(const auto journal, flow::Journal::Open(store, job.id, store.committed()));
    journal->With([&](flow::Memory& memory) {
      memory.positions.clear();
      if (positions_.contains(job.id)) memory.positions = positions_.at(job.id);
    });
    return journal->Save();
  });
}

Result<std::vector<std::string>> PauseOutwardJobs(store::Store& store) {
  std::vector<std::string> names;
  RETURN_IF_ERROR(VisitJobs(store, [&](const auto& job, auto kind, jobs::Record& record) {
    if (record.is_paused || !std::ranges::contains(kOutwardKinds, kind)) return Status();
    record.is_paused = true;
    record.stopped_since = store.clock().Now();
    names.push_back(job.name);
    return Status();
  }));
  return names;
}

}  // namespace parallax::backup
