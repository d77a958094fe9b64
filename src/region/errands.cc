#include "region/errands.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/packing.h"
#include "store/replication.h"

namespace parallax::region {
namespace {

constexpr std::chrono::milliseconds kErrandPace{500};
constexpr std::chrono::seconds kErasurePatience{10};

}  // namespace

Status TellRegions(store::Store& store, ErrandKind kind, store::ContainerId container,
                   std::span<const std::string> arguments) {
  Packer errand;
  errand.Number(std::to_underlying(kind)).Number(container);
  for (const std::string& argument : arguments) errand.Bytes(argument);
  return store.replication().SendErrand(errand.Finish());
}

ErrandRunner::ErrandRunner(store::Store& store, lake::Lake& lake, index::Indexes& indexes)
    : store_(store),
      lake_(lake),
      indexes_(indexes),
      follower_(store, "region-errands", kErrandPace, [this](const std::stop_token& stop) {
        const Status done = RunAll(stop);
        if (done || stop.stop_requested()) return false;
        if (std::exchange(last_error_, done.error().message) != done.error().message)
          log::Warning("cannot yet change the lake as the primary has: " + last_error_);
        return true;
      }) {}

Status ErrandRunner::RunAll(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    ASSIGN_OR_RETURN(const auto errand, store_.replication().NextErrand());
    if (!errand) break;
    if (const Status done = Run(errand->text, stop); !done) {
      // Later changes, which the region has already, can leave an errand with no point.
      const ErrorCode code = done.error().code;
      if (code != ErrorCode::kNotFound && code != ErrorCode::kInvalidArgument) return done;
      log::Warning("a change to the primary's lake no longer applies: " + done.error().message);
    }
    RETURN_IF_ERROR(store_.replication().FinishErrand(*errand));
  }
  return {};
}

Status ErrandRunner::Run(std::string_view errand, const std::stop_token& stop) {
  Unpacker fields(errand);
  const auto kind = static_cast<ErrandKind>(fields.Number());
  const auto container = static_cast<store::ContainerId>(fields.Number());
  switch (kind) {
    case ErrandKind::kPurgeRows: {
      std::vector<std::string> rids;
      while (!fields.empty()) rids.emplace_back(fields.Bytes());
      return lake_.Purge(container, rids);
    }
    case ErrandKind::kEraseHistory: {
      RETURN_IF_ERROR(indexes_.Scrub(container));
      const auto every_key = [](std::string_view) { return true; };
      RETURN_IF_ERROR(store_.EraseHistory(container, every_key, kErasurePatience, stop));
      return {};
    }
    case ErrandKind::kRepresentation: {
      ASSIGN_OR_RETURN(const auto representation, lake::ParseRepresentation(fields.Bytes()));
      return lake_.ChangeSchema(container, lake::ChangeRepresentation(representation));
    }
    case ErrandKind::kPlainType: {
      const std::string_view path = fields.Bytes();
      ASSIGN_OR_RETURN(const auto change, lake::ChangePlainType(path, fields.Bytes()));
      return lake_.ChangeSchema(container, change);
    }
  }
  return Fail(ErrorCode::kUnsupported, "the primary is of a later version");
}

}  // namespace parallax::region
