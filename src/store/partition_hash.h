#pragma once

#include <span>
#include <string>

#include "document/value.h"

// Cosmos's effective partition keys, bit for bit. A value is a scalar, or anything else for
// "missing".
namespace parallax::store {

std::string HashVersion1(std::span<const document::Value* const> values);
std::string HashVersion2(std::span<const document::Value* const> values);

// The first bytes of every version 1 hash whose 32-bit part is `hash`.
std::string Version1Prefix(std::uint32_t hash);

// Appends a value in a form that no other value's form starts with.
void AppendKeyValue(std::string& out, const document::Value& value);

}  // namespace parallax::store
