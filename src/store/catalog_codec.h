#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "store/catalog.h"

// Catalog entries as the JSON that the store keeps.
namespace parallax::store {

std::string EncodeDatabase(const Database& database);
std::string EncodeContainer(const Container& container);
std::string EncodeChild(const Child& child);

// A container must come after its database.
[[nodiscard]] Status DecodeDatabase(std::string_view json, Catalog& catalog);
[[nodiscard]] Status DecodeContainer(std::string_view json, Catalog& catalog);
[[nodiscard]] Status DecodeChild(std::string_view json, Catalog& catalog);

}  // namespace parallax::store
