#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "kusto/entity.h"
#include "store/store.h"

namespace parallax::kusto {

// The stored part of a materialized view: the state, as Summary means it, of its source's rows up
// to a checkpoint. It is an internal container with a document for each group.
//
// It holds nothing that the source does not, so it needs neither recovery nor migration. Its
// container is marked with a digest of all that it depends on. After any change to that, the view
// has no state until another is built.
struct ViewState {
  static constexpr std::string_view kMemo = "state";

  // Nothing until some of it has been built.
  [[nodiscard]] static Result<std::optional<ViewState>> Read(const store::Store& store,
                                                             const Directory& directory,
                                                             const Entity& view);
  // What commits with the rows.
  std::string Memo() const;

  // Once the view's retention hides a row, the state is wrong, since nothing can be taken out of
  // it.
  bool IsUsable(const Directory& directory, const Entity& view, Timestamp now) const {
    return directory.OldestSecond(view, now) <= first_second;
  }

  Entity table;  // Has only its container and its columns.
  store::Sequence checkpoint = 0;
  std::int64_t first_second = 0;  // It covers no row from before then.
};

// Requires a view that has a Summary. The settings' client_properties are the mark.
store::ContainerSettings StateSettings(const Directory& directory, const Entity& view);
bool IsViewState(const store::ContainerSettings& settings);
// 0 if there is none.
store::ContainerId FindStateContainer(const Directory& directory, const Entity& view);

Entity StateTable(store::ContainerId container, std::span<const kql::Column> columns);

// Of a table's first row past `after`, if it has one.
[[nodiscard]] Result<std::optional<store::Stamp>> FirstRowAfter(const store::Store& store,
                                                                const Entity& table,
                                                                store::Sequence after);

}  // namespace parallax::kusto
