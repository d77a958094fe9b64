#include "api/cosmos/query_source.h"

#include <algorithm>

#include "document/parser.h"
#include "store/item.h"

namespace parallax::api::cosmos {

Status StoreSource::Scan(const lang::nosql::Condition& condition, std::string_view from_key,
                         const Visitor& visit) {
  const std::vector<Target> targets = TargetsOf(condition, container_.settings.partitioning)
                                          .value_or(std::vector<Target>{{.span = scope_}});
  std::vector<KeySpan> spans;
  std::string_view next = std::max<std::string_view>(from_key, scope_.start);
  for (const Target& target : targets) {
    next = std::max<std::string_view>(next, target.span.start);
    const std::string_view end = std::min(target.span.end, scope_.end);
    if (next >= end) continue;
    spans.emplace_back(std::string(next), std::string(end));
    next = end;  // Targets may overlap.
  }
  return store_.Scan(container_.id, spans,
                     [&](std::string_view key, const store::Stamp& stamp, std::string_view body) {
                       return visit({key, body, stamp.created, stamp.sequence, stamp.time});
                     });
}

void StoreSource::AppendDocument(std::string& out, const lang::nosql::Candidate& candidate) const {
  store::AppendItem(
      out, container_,
      {.sequence = candidate.sequence, .created = candidate.created, .time = candidate.time},
      candidate.body);
}

lang::nosql::Settings QuerySettingsOf(const store::Container& container) {
  thread_local document::Parser parser;
  const auto properties = parser.Parse(container.settings.client_properties);
  return properties ? lang::nosql::Settings::Of(**properties) : lang::nosql::Settings();
}

}  // namespace parallax::api::cosmos
