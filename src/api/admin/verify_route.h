#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "base/result.h"
#include "jobs/link/links.h"
#include "jobs/runtime.h"
#include "store/store.h"

namespace parallax::api::admin {

// POST /api/verify. `{names, examples}`, both optional, gives `{checks: [...]}`. Each check has a
// `kind`, a `name` and `ok`, and then an `error` if it could not be made, or else its `counts` and
// some `examples` of what is wrong. With no names, it checks all that can be checked.
[[nodiscard]] Result<std::string> RunVerify(store::Store& store, jobs::Runtime& jobs,
                                            jobs::link::Links& links, std::string_view request_body,
                                            const std::stop_token& stop);

}  // namespace parallax::api::admin
