#pragma once

#include "lang/nosql/settings.h"
#include "store/catalog.h"

namespace parallax::api::cosmos {

// What to compile the container's queries with.
lang::nosql::Settings QuerySettingsOf(const store::Container& container);

}  // namespace parallax::api::cosmos
