#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "api/cosmos/query_scope.h"
#include "lang/nosql/access.h"
#include "lang/nosql/settings.h"
#include "store/store.h"

namespace parallax::api::cosmos {

// Reads a query's documents straight from the store: all of `scope`, or just the partitions and
// documents in it that the condition names. Each of those is read at its own snapshot.
class StoreSource : public lang::nosql::DocumentSource {
 public:
  StoreSource(const store::Store& store, const store::Container& container, KeySpan scope)
      : store_(store), container_(container), scope_(std::move(scope)) {}

  Status Scan(const lang::nosql::Condition& condition, std::string_view from_key,
              const Visitor& visit) override;
  void AppendDocument(std::string& out, const lang::nosql::Candidate& candidate) const override;

 private:
  const store::Store& store_;
  const store::Container& container_;
  KeySpan scope_;
};

// What to compile the container's queries with.
lang::nosql::Settings QuerySettingsOf(const store::Container& container);

}  // namespace parallax::api::cosmos
