#pragma once

#include <compare>
#include <string>

#include "document/bson.h"

// MongoDB's one order of all values. Numbers compare by value whatever their types, with NaN equal
// to itself and least. Text compares by its bytes. A missing value counts as undefined.
namespace parallax::bson {

// Types of one rank compare by value, and any others by rank. Each is a byte above zero.
int Rank(Type type);

std::weak_ordering Compare(Value a, Value b);
bool Equal(Value a, Value b);

// Appends bytes that sort as the value does, and are the same for values that are Equal: so they
// also serve to hash and to group. The first is the rank. No key is a prefix of another, so keys
// can be joined, and the bytes of one inverted to reverse its order.
void AppendKey(std::string& out, Value value);
std::string Key(Value value);

}  // namespace parallax::bson
