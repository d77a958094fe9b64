#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/result.h"
#include "lake/schema.h"
#include "lake/shredder.h"
#include "lake/table_version.h"

namespace parallax::lake {

// Visits the live rows of `parts` in order, in batches that have exactly the columns and types of
// `schema`, which must be no older than the parts. No batch is very large when decoded.
// This is how rows get from one part to another.
[[nodiscard]] Status VisitLiveRows(std::span<const LivePart> parts,
                                   const std::shared_ptr<const Field>& schema,
                                   const std::function<Status(const Batch&)>& visit);

// The live ones among `count` rows of a block, from the part's row `first`. Reads only the columns
// of `chosen`, which is some of the fields of a schema no older than the part.
[[nodiscard]] Result<Batch> ReadLiveRows(const LivePart& live, const Block& block,
                                         std::uint32_t first, std::uint32_t count,
                                         const Field& chosen);

// As VisitLiveRows, but the rows become documents again and are shredded to fit `to`, which need
// not have grown from `from`. It is several times slower.
[[nodiscard]] Status VisitReshredded(std::span<const LivePart> parts,
                                     const std::shared_ptr<const Field>& from,
                                     const std::shared_ptr<const Field>& to,
                                     const std::function<Status(const Batch&)>& visit);

// What `schema` grows into if the live rows of `parts`, whose own schema is `from`, are added.
[[nodiscard]] Result<std::shared_ptr<const Field>> GrowToFit(
    std::span<const LivePart> parts, const std::shared_ptr<const Field>& from,
    std::shared_ptr<const Field> schema);

// About how much memory the values take once every null has a slot of its own.
std::int64_t DecodedBytes(const arrow::Array& values);

// Visits each row of a batch as a whole document, system properties included.
using DocumentVisitor = std::function<Status(store::Sequence, std::string_view json)>;
[[nodiscard]] Status VisitDocuments(const Batch& batch, const Field& schema,
                                    const DocumentVisitor& visit);

}  // namespace parallax::lake
