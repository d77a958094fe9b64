#pragma once

#include <string>
#include <string_view>

namespace parallax::metastore {

// Salted, and slow on purpose: tens of milliseconds. The result names its method and its cost.
std::string HashPassword(std::string_view password);

// Takes as long for an empty hash, which nothing matches, so that a missing login does not show.
bool IsPassword(std::string_view password, std::string_view hash);

}  // namespace parallax::metastore
