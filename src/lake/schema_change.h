#pragma once

#include <functional>
#include <string_view>

#include "base/result.h"
#include "lake/schema.h"
#include "store/store.h"

// Changes to a schema that are not growth. Each needs every row to be shredded again.
namespace parallax::lake {

struct TableVersion;

// Gives the schema that a table is to have, which has room for all of its live rows. Reads them
// all, unless it gives the table's own schema back.
using SchemaChange = std::function<Result<Field>(const TableVersion& table)>;

// Keeps the table's columns, and their order, as far as the limits allow.
SchemaChange ChangeRepresentation(Representation representation);

// Makes the values of one type the plain column of a path such as /device/model or /tags/[], and
// gives the path a column if it had none. No value is converted. `type` is "number" or a TypeName.
[[nodiscard]] Result<SchemaChange> ChangePlainType(std::string_view path, std::string_view type);

// What a container's table starts with, whenever its analytical store is turned on.
Representation ChosenRepresentation(const store::Catalog& catalog, store::ContainerId container,
                                    Representation fallback);
[[nodiscard]] Status ChooseRepresentation(store::Store& store, store::ContainerId container,
                                          Representation representation);

}  // namespace parallax::lake
