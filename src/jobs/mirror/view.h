#pragma once

#include <chrono>
#include <memory>
#include <stop_token>

#include "base/result.h"
#include "jobs/mirror/mapping.h"
#include "jobs/preset.h"
#include "jobs/runtime.h"
#include "store/store.h"

// Materialized views. A container that has ContainerSettings::view implies the job that fills it.
namespace parallax::jobs::mirror {

inline constexpr std::string_view kViewKind = "view";

// How long a read waits for a view that is behind.
inline constexpr std::chrono::seconds kReadPatience{5};

Preset ViewPreset(store::Store& store);

// Refuses a new view whose query could not be maintained. Requires settings.view.
[[nodiscard]] Status CheckView(const store::Catalog& catalog,
                               const store::ContainerSettings& settings);

[[nodiscard]] Result<Spec> SpecOfView(const store::Catalog& catalog,
                                      const std::shared_ptr<const store::Container>& view);

// Whether the view has taken all that its source held when it was made.
bool IsBuilt(const store::Store& store, const store::Container& view);

// Whether the view has taken its source's changes up to `sequence`.
bool HasTaken(const store::Store& store, const store::Container& view, store::Sequence sequence);

// Whether the container shows every write acknowledged before the call, as any but a view does.
// It waits for nothing.
bool IsCurrent(const store::Store& store, const store::Container& container);

// Blocks until it does. Fails as Runtime::WaitUntil does.
[[nodiscard]] Status AwaitView(const store::Store& store, Runtime& jobs,
                               const store::Container& container, std::chrono::milliseconds timeout,
                               const std::stop_token& stop = {});

}  // namespace parallax::jobs::mirror
