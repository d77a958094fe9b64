#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "lang/tsql/compiler.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/parser.h"

namespace parallax {

// Knows the container d.dbo.t, and nothing else.
class OneTable final : public lang::tsql::Environment {
 public:
  explicit OneTable(plan::Collation collation) : collation_(collation) {}

  const lang::tsql::QuerySettings& settings() const override { return settings_; }
  plan::Collation collation() const override { return collation_; }
  Result<lang::tsql::NamedTable> FindTable(const lang::tsql::ast::Name& name) override {
    if (name.parts.back() != "t") return Missing();
    return lang::tsql::NamedTable{{"d", "dbo", "t"}, std::make_shared<const store::Container>()};
  }
  Result<std::shared_ptr<const store::Container>> FindContainer(
      const lang::tsql::ast::ContainerAddress&) override {
    return Missing();
  }
  Result<metastore::Entry> FindEntry(metastore::Kind, std::string_view) override {
    return Missing();
  }
  bool reads_everything() const override { return true; }
  Result<plan::ExpressionPtr> FindVariable(std::string_view) override { return Missing(); }
  Result<plan::ExpressionPtr> CallFunction(std::string_view, const plan::Expressions&) override {
    return nullptr;
  }

 private:
  static std::unexpected<Error> Missing() { return lang::tsql::NotFound(208, "there is none"); }

  lang::tsql::QuerySettings settings_;
  plan::Collation collation_;
};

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
  }

  Result<plan::Query> Compile(std::string_view query, std::string_view database = "d") {
    ASSIGN_OR_RETURN(const auto statement, lang::tsql::Parser::Parse(query));
    OneTable environment(database == "d" ? plan::Collation::kBinary
                                         : plan::Collation::kCaseInsensitive);
    return lang::tsql::Compile(statement, environment, *this);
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
  Result<std::shared_ptr<const lake::TableImage>> TakeImage(store::ContainerId) override {
    return NoData();
  }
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
};

}  // namespace parallax
