#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "lang/tsql/compiler.h"

namespace parallax {

// A database "d" whose one table, "t", has a schema and no data. Plans over it cannot be run.
class SchemaOnlyLake final : public lake::Lake {
 public:
  SchemaOnlyLake() {
    using document::Type;
    const auto field = [](const char* name, Type type) {
      return lake::Field{name, name, name, type};
    };
    auto schema = std::make_shared<lake::Field>(lake::EmptySchema());
    schema->children.append_range(std::vector{field("n", Type::kInteger), field("x", Type::kDouble),
                                              field("s", Type::kString), field("b", Type::kBoolean),
                                              field("o", Type::kObject)});
    schema->children.back().children.push_back(field("k", Type::kInteger));
    schema_ = std::move(schema);
    catalog_.databases["d"].containers["t"] =
        std::make_shared<store::Container>(store::Container{.name = "t", .database_name = "d"});
  }

  Result<plan::Query> Compile(std::string_view query, std::string_view database = "d") {
    return lang::tsql::Compile(query, {catalog_, *this, database, {}});
  }

  Result<std::vector<lake::Snapshot>> TakeSnapshots(
      std::span<const store::ContainerId> containers) override {
    ++snapshot_calls;
    return std::vector(containers.size(), lake::Snapshot{schema_});
  }

  Result<lake::Snapshot> TakePastSnapshot(store::ContainerId, lake::AsOf) override {
    return NoData();
  }
  Result<lake::FlushedTable> Flush(store::ContainerId) override { return NoData(); }
  void FlushAll(std::chrono::milliseconds) override {}
  Result<lake::TableStatus> Describe(store::ContainerId) override { return NoData(); }
  Status ChangeSchema(store::ContainerId, const lake::SchemaChange&) override { return NoData(); }
  Status CheckKeepsArchive(const store::Container&, std::optional<std::int32_t>) override {
    return {};
  }
  Status Purge(store::ContainerId, std::span<const std::string>) override { return NoData(); }
  std::chrono::milliseconds Lag(store::ContainerId) override { return {}; }

  int snapshot_calls = 0;

 private:
  static std::unexpected<Error> NoData() {
    return Fail(ErrorCode::kUnsupported, "there is no data");
  }

  std::shared_ptr<const lake::Field> schema_;
  store::Catalog catalog_;
};

}  // namespace parallax
