#pragma once

#include <string>
#include <string_view>

#include "flow/connectors/endpoint.h"
#include "flow/definition.h"

namespace parallax::flow {

// Joins a source's or a sink's options, as dataflow::ReadOptions gives them, with its dataset and
// its linked service. Refuses any that it does not know. It looks at no data.
[[nodiscard]] Result<Endpoint> ResolveEndpoint(const Definition& definition,
                                               const lang::dataflow::Step& step,
                                               std::string_view options,
                                               const std::string& files_folder);

}  // namespace parallax::flow
