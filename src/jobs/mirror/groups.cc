#include "jobs/mirror/groups.h"

#include "base/format.h"
#include "base/packing.h"
#include "base/text.h"
#include "jobs/mirror/memo_tree.h"
#include "lang/nosql/group_tally.h"

namespace parallax::jobs::mirror {
namespace {

using lang::nosql::Contribution;
using lang::nosql::GroupTally;
using lang::nosql::ViewQuery;

std::string OutputOf(const Contribution& contribution) {
  Packer out;
  out.Bytes(contribution.group);
  for (const std::string& term : contribution.terms) out.Bytes(term);
  return out.Finish();
}

std::string NameGroup(const GroupTally& tally) {
  std::string keys;
  for (const std::string& key : tally.keys())
    keys.append(keys.empty() ? "" : ",").append(key.empty() ? "undefined" : Abbreviate(key));
  return Formatted("the group [{}]", keys);
}

}  // namespace

class Groups::Group final : public GroupTally::Candidates {
 public:
  Group(Memos& memos, std::string_view name, GroupTally saved)
      : tally(std::move(saved)), memos_(memos), name_(name) {}

  Status Add(std::size_t aggregate, std::string_view term, int copies) override {
    return TreeOf(aggregate).Add(term, copies);
  }

  Result<std::string> Least(std::size_t aggregate) override {
    ASSIGN_OR_RETURN(std::optional<std::string> least, TreeOf(aggregate).FirstFrom(""));
    if (!least) return Fail(ErrorCode::kCorruption, "a MIN or MAX has lost its values");
    return *std::move(least);
  }

  Status Save() {
    for (auto& [aggregate, tree] : trees_) RETURN_IF_ERROR(tree.Save());
    return memos_.Write(Memo::kTally, name_, tally.is_empty() ? "" : tally.Save());
  }

  GroupTally tally;

 private:
  MemoTree& TreeOf(std::size_t aggregate) {
    std::string name = Packer().Bytes(name_).Number(static_cast<std::int64_t>(aggregate)).Finish();
    return trees_.try_emplace(aggregate, memos_, Memo::kCandidates, std::move(name)).first->second;
  }

  Memos& memos_;
  std::string name_;
  std::map<std::size_t, MemoTree> trees_;
};

Groups::Groups(Memos& memos, Mapping& mapping, Placer& placer)
    : memos_(memos), mapping_(mapping), placer_(placer) {}

Groups::~Groups() = default;

Result<Groups::Group*> Groups::Touch(std::string_view name) {
  if (const auto found = groups_.find(name); found != groups_.end()) return found->second.get();
  ASSIGN_OR_RETURN(const std::string_view saved, memos_.Read(Memo::kTally, name));
  auto group =
      std::make_unique<Group>(memos_, name, GroupTally(mapping_.grouping()->aggregates(), saved));
  return groups_.emplace(name, std::move(group)).first->second.get();
}

Result<std::size_t> Groups::Update(const std::string& origin, const Version& version,
                                   const Placer::Subject& subject, const std::stop_token& stop) {
  const auto result = mapping_.ContributionOf(version, stop);
  RETURN_IF_ERROR(placer_.Judge(origin, result.transform([](const auto&) {}), subject));
  const Contribution* contribution = result && *result ? &**result : nullptr;
  const std::string output = contribution != nullptr ? OutputOf(*contribution) : "";
  ASSIGN_OR_RETURN(const std::string_view before, memos_.Read(Memo::kOutput, origin));
  if (before == output) return 0;

  if (!before.empty()) RETURN_IF_ERROR(TakeBack(before));
  if (contribution != nullptr) {
    ASSIGN_OR_RETURN(Group * group, Touch(contribution->group));
    RETURN_IF_ERROR(group->tally.Add(contribution->keys, contribution->terms, *group));
  }
  RETURN_IF_ERROR(memos_.Write(Memo::kOutput, origin, output));
  return output.size();
}

Status Groups::TakeBack(std::string_view output) {
  Unpacker in(output);
  ASSIGN_OR_RETURN(Group * group, Touch(in.Bytes()));
  std::vector<std::string> terms(mapping_.grouping()->aggregates().size());
  for (std::string& term : terms) term = in.Bytes();
  return group->tally.Remove(terms, *group);
}

Status Groups::Finish(const std::stop_token& stop) {
  if (mapping_.grouping()->has_only_group()) RETURN_IF_ERROR(Touch(ViewQuery::kOnlyGroup));
  for (const auto& [name, group] : groups_) {
    RETURN_IF_ERROR(Publish(name, *group, stop));
    RETURN_IF_ERROR(group->Save());
  }
  return {};
}

Status Groups::Publish(const std::string& name, Group& group, const std::stop_token& stop) {
  ViewQuery& query = *mapping_.grouping();
  Row row;
  if (!group.tally.is_empty() || query.has_only_group()) {
    ASSIGN_OR_RETURN(const std::vector<lang::nosql::Value> values, group.tally.Values(group));
    row = mapping_.RowOfGroup(name, query.RowOfGroup(values, stop));
  }
  return placer_.Place(kGroupOrigin + name, std::move(row), [&] { return NameGroup(group.tally); });
}

}  // namespace parallax::jobs::mirror
