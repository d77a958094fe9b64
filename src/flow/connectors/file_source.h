#pragma once

#include <stop_token>

#include "flow/connectors/documents.h"

namespace parallax::flow {

// Parquet, Delta or delimited text, which a query reads for itself.
[[nodiscard]] Result<dataflow::FileRows> OpenFileTable(const Services& services,
                                                       const Endpoint& source,
                                                       const std::stop_token& stop);

// The objects in JSON files, numbered in order. A bad one is an error.
[[nodiscard]] Status VisitJsonFiles(const Services& services, const Endpoint& source,
                                    const std::stop_token& stop, const DocumentVisitor& visit);

}  // namespace parallax::flow
