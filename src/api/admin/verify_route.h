#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "base/result.h"
#include "index/indexes.h"
#include "jobs/link/links.h"
#include "jobs/runtime.h"
#include "lake/lake.h"
#include "store/store.h"

namespace parallax::api::admin {

struct Verifiable {
  store::Store& store;
  lake::Lake& lake;
  index::Indexes& indexes;
  jobs::Runtime& jobs;
  jobs::link::Links& links;
};

// POST /api/verify. `{names, examples}`, both optional, gives `{checks: [...]}`. Each check has a
// `kind`, a `name` and `ok`, and then an `error` if it could not be made, or else its `counts` and
// some `examples` of what is wrong. A name is a job's, or DATABASE/CONTAINER for the columns and
// the index of that. With no names, it checks all that can be checked.
[[nodiscard]] Result<std::string> RunVerify(const Verifiable& server, std::string_view request_body,
                                            const std::stop_token& stop);

}  // namespace parallax::api::admin
