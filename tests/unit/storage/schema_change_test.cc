#include "lake/schema_change.h"

#include <map>

#include <gtest/gtest.h>

#include "base/format.h"
#include "document/parser.h"
#include "lake/live_rows.h"
#include "lake/table.h"
#include "store/item.h"
#include "support/check.h"
#include "support/random_json.h"

namespace parallax::lake {
namespace {

using namespace std::chrono_literals;
using document::Type;
using document::Value;
using test::Must;
using DocumentsById = std::map<std::string, std::string>;  // Canonical text, by id.

std::string WithoutSystemProperties(const Value& object) {
  std::map<std::string_view, std::string> properties;
  for (const Value& each : object) {
    if (!store::IsSystemProperty(each.key())) properties[each.key()] = test::Canonical(each);
  }
  return Formatted("{}", properties);
}

// Every path of the schema outside wrappers, as ChangePlainType takes it.
void CollectPaths(const Field& parent, const std::string& prefix, std::vector<std::string>& paths) {
  for (const Field& field : parent.children) {
    if (field.key == "id" || store::IsSystemProperty(field.key)) continue;
    paths.push_back(prefix + (parent.type == Type::kArray ? "/[]" : Formatted("/'{}'", field.key)));
    CollectPaths(field, std::string(paths.back()), paths);
  }
}

// A table that is worked by hand, and the documents that it should have.
class ModelledTable {
 public:
  ModelledTable(std::uint64_t seed, Representation representation)
      : dice_(seed),
        store_(Must(store::Store::Open(
            {.folder = folder_.path() / "store", .memory_bytes = 2 * limits::kMebibyte}))),
        container_(Must(store_->CreateContainer(
            Must(store_->CreateDatabase("d")).id, "c",
            {.partitioning =
                 Must(store::PartitionScheme::Make(store::PartitionScheme::Kind::kHashV2, {"/id"})),
             .analytical_ttl_seconds = store::kKeepForever}))),
        commons_(*store_,
                 {.representation = representation,
                  .flush_interval = 0ms,
                  .chunk_rows = 7,
                  .row_group_rows = 16},
                 nullptr) {
    Reopen();
  }

  void Reopen() {
    table_.reset();
    table_ = std::make_shared<Table>(
        commons_, *container_,
        std::make_shared<TableFolder>(FileSystem::Local(), folder_.path() / "table",
                                      std::make_shared<ColumnCache>(0)),
        [](Table::Duty) {});
  }

  void Write(int count) {
    Must(store_->TransactAndWait(container_->id, [&](store::Transaction& transaction) -> Status {
      for (int i = 0; i < count; ++i) {
        const std::string id = std::to_string(dice_.Below(60));
        const std::string properties = test::RandomProperties(dice_, 2);
        const Value& object = *Must(parser_.Parse(
            Formatted(R"({{"id":"{}"{}{}}})", id, properties.empty() ? "" : ",", properties)));
        const store::Item item = Must(store::MakeItem(*container_, object));
        RETURN_IF_ERROR(transaction.Put(item.key, item.body));
        model_[id] = WithoutSystemProperties(object);
      }
      return {};
    }));
  }

  void Flush() { Must(table_->FlushAll()); }

  void Compact() {
    Flush();
    while (Must(table_->Do(Table::Duty::kRewrite)) == kNoRest) continue;
  }

  // Some documents are written, and flushed, while the change is under way.
  Status Change(const SchemaChange& change) {
    return table_->ChangeSchema([&](const TableVersion& table) {
      Write(3);
      Current();
      Must(table_->Do(Table::Duty::kFlush));
      Write(3);
      return change(table);
    });
  }

  // Gives true if the schema has changed.
  bool RetypeAtRandom() {
    static constexpr std::array kTypes = {"string",  "number", "double",
                                          "boolean", "object", "array"};
    const auto before = Current()->schema;
    std::vector<std::string> paths;
    CollectPaths(*before, "", paths);
    Must(Change(Must(ChangePlainType(dice_.Pick(paths), dice_.Pick(kTypes)))));
    return *Current()->schema != *before;
  }

  std::shared_ptr<const TableVersion> Current() {
    return Must(Table::CurrentVersions(*store_, {&table_, 1})).front();
  }

  void Check() {
    const auto table = Current();
    DocumentsById found;
    Must(VisitLiveRows(table->parts, table->schema, [&](const Batch& batch) {
      return VisitDocuments(batch, *table->schema, [&](store::Sequence, std::string_view json) {
        const Value& object = *Must(parser_.Parse(json));
        EXPECT_TRUE(found.emplace(object["id"].string(), WithoutSystemProperties(object)).second);
        return Status();
      });
    }));
    ASSERT_EQ(found, model_);
  }

 private:
  test::Dice dice_;
  test::TemporaryFolder folder_;
  std::unique_ptr<store::Store> store_;
  std::shared_ptr<const store::Container> container_;
  Commons commons_;
  std::shared_ptr<Table> table_;
  document::Parser parser_;
  DocumentsById model_;
};

TEST(SchemaChange, RandomDocumentsComeBackWholeThroughEveryKindOfRewriting) {
  using enum Representation;
  int retyped = 0;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    Representation representation = seed % 2 == 0 ? kWellDefined : kFullFidelity;
    ModelledTable table(seed, representation);
    for (int half = 0; half < 2; ++half) {
      for (int round = 0; round < 4; ++round) {
        table.Write(15);  // Now and then, with a fraction that widens a column.
        ASSERT_NO_FATAL_FAILURE(table.Check());
        table.Flush();
      }
      table.Compact();
      ASSERT_NO_FATAL_FAILURE(table.Check());
      for (int round = 0; round < 3 && representation == kWellDefined; ++round) {
        retyped += table.RetypeAtRandom() ? 1 : 0;
        ASSERT_NO_FATAL_FAILURE(table.Check());
      }
      representation = representation == kWellDefined ? kFullFidelity : kWellDefined;
      Must(table.Change(ChangeRepresentation(representation)));
      ASSERT_NO_FATAL_FAILURE(table.Check());
      table.Reopen();
      ASSERT_NO_FATAL_FAILURE(table.Check());
      EXPECT_EQ(table.Current()->schema->representation, representation);
    }
  }
  EXPECT_GT(retyped, 6);
}

}  // namespace
}  // namespace parallax::lake
