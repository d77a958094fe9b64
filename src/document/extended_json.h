#pragma once

#include <string>
#include <string_view>

#include "document/bson.h"

// BSON as MongoDB's Extended JSON, in which a type that JSON lacks is an object such as
// {"$oid": "..."}. The text always passes the Parser, if the document is within kBsonDepth.
//
// A name is written as "$N:name", for its Nth use in the object, if it repeats, if it could be
// taken for such a tag or such an escape, or if the document has it where a system property goes.
namespace parallax::document {

// Keeps every type apart: an int is a bare integer, a double always has a point or an exponent, and
// a long is tagged. The result is in `buffer`.
std::string_view AsExactJson(bson::Value document, std::string& buffer);

// A stored body as readers of JSON see it. JSON is given back as it is. BSON is written in
// `buffer`, with bare numbers wherever JSON has them, and with an `id` made from its `_id`.
std::string_view AsJson(std::string_view body, std::string& buffer);

// Whether an object that starts with this name stands for a BSON value.
bool IsTypeTag(std::string_view name);

// The shortest text that reads back as this double, and not as an integer. Requires a finite one.
std::string DoubleWithPoint(double number);

}  // namespace parallax::document
