// An input is one BSON document, or lines of JSON. Each must survive being written out again, and
// being shredded into columns and assembled.

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "document/bson.h"
#include "document/bson_order.h"
#include "document/decimal128.h"
#include "document/extended_json.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "fuzz.h"
#include "lake/live_rows.h"
#include "lake/shredder.h"
#include "support/check.h"
#include "support/random_json.h"

namespace parallax::fuzz {
namespace {

void CheckShredding(const std::vector<std::string>& objects, lake::Field schema) {
  lake::Shredder shredder(std::make_shared<lake::Field>(std::move(schema)), 2,
                          lake::Shredder::Growth::kAllowed);
  document::Parser parser;
  std::vector<std::string> expected;
  for (const std::string& json : objects) {
    const document::Value& object = *test::Must(parser.Parse(json));
    expected.push_back(test::Canonical(object));
    shredder.Add(expected.size(), object, nullptr);
  }
  std::vector<std::string> found;
  for (const lake::Batch& batch : shredder.TakeBatches()) {
    test::Must(lake::VisitDocuments(batch, *shredder.schema(), [&](auto, std::string_view json) {
      found.push_back(test::Canonical(*test::Must(parser.Parse(json))));
      return Status();
    }));
  }
  Require(found == expected, "the columns gave back other documents");
  const lake::Field& grown = *shredder.schema();
  Require(test::Must(lake::ParseSchema(lake::SerializeSchema(grown))) == grown, "another schema");
}

void CheckJsonLines(std::string_view lines) {
  document::Parser parser;
  std::vector<std::string> objects;
  for (const std::string_view line : Split(lines, '\n')) {
    const auto parsed = parser.Parse(line);
    if (!parsed) continue;
    RequireJson(line);
    const std::string canonical = test::Canonical(**parsed);
    std::string written;
    document::JsonWriter(written).Write(**parsed);
    const document::Value& again = *test::Must(parser.Parse(written));
    Require(test::Canonical(again) == canonical, written);
    if (again.is(document::Type::kObject)) objects.push_back(written);
  }
  for (const auto shape : {lake::Representation::kWellDefined, lake::Representation::kFullFidelity})
    CheckShredding(objects, lake::EmptySchema(shape));
}

// Keys must order as their values do.
void CheckFields(bson::Value parent) {
  bson::Value last;
  for (const auto& [name, value] : parent) {
    Require(bson::Compare(last, value) == (bson::Key(last) <=> bson::Key(value)),
            bson::Describe(last) + " against " + bson::Describe(value));
    if (value.is(bson::Type::kDecimal)) {
      const bson::Decimal number = bson::Decimal::Of(value);
      Require(bson::Decimal::Parse(number.ToString()) == number, number.ToString());
    }
    CheckFields(value);
    last = value;
  }
}

}  // namespace

void FuzzDocument(std::string_view input) {
  if (!document::IsBson(input)) return CheckJsonLines(input);
  const Result<bson::Value> valid = bson::Validate(input, limits::kBsonDepth);
  if (!valid) return;
  CheckFields(*valid);
  test::Must(document::Parser().ParseBody(input));
  std::string buffer;
  CheckShredding({std::string(document::AsExactJson(*valid, buffer))}, lake::EmptyBsonSchema());
}

}  // namespace parallax::fuzz
