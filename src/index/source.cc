#include "index/source.h"

#include <algorithm>
#include <vector>

#include "index/targets.h"
#include "store/item.h"

namespace parallax::index {

void ItemSource::AppendDocument(std::string& out, const lang::nosql::Candidate& candidate) const {
  store::AppendItem(
      out, container_,
      {.sequence = candidate.sequence, .created = candidate.created, .time = candidate.time},
      candidate.body);
}

Status IndexedSource::Scan(const lang::nosql::Condition& condition, std::string_view from_key,
                           const Visitor& visit) {
  return Search({condition}, from_key, visit);
}

Status IndexedSource::ScanInOrder(const lang::nosql::Condition& condition,
                                  std::span<const lang::nosql::Ordering> order,
                                  std::string_view from_position, const Visitor& visit) {
  return Search({.condition = condition, .order = order, .from_position = from_position}, {},
                visit);
}

bool IndexedSource::OffersFew(const lang::nosql::Condition& condition, std::size_t most) {
  if (condition.is_always_true()) return false;
  Request request{condition};
  const std::vector<store::KeySpan> spans = Confine(request, {});
  return indexes_.FindsFew(container().id, request, most);
}

Status IndexedSource::Search(Request request, std::string_view from_key, const Visitor& visit) {
  const std::vector<store::KeySpan> spans = Confine(request, from_key);
  return indexes_.Search(container().id, request, visit);
}

std::vector<store::KeySpan> IndexedSource::Confine(Request& request,
                                                   std::string_view from_key) const {
  const store::ContainerSettings& settings = container().settings;
  // A collection's keys are not made from partition keys.
  const auto targets =
      settings.collection ? std::nullopt : TargetsOf(request.condition, settings.partitioning);
  const store::KeySpan rest{std::string(std::max<std::string_view>(scope_.start, from_key)),
                            scope_.end};
  std::vector<store::KeySpan> spans =
      SpansOf(targets.value_or(std::vector<Target>{{.span = scope_}}), rest);
  request.spans = spans;
  // The ends of one partition's keys differ only in the last byte.
  request.is_narrow = targets || (!scope_.start.empty() && scope_.end.starts_with(scope_.start));
  return spans;
}

}  // namespace parallax::index
