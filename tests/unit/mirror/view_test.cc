// What needs a hand on the clock, the log or the view itself. The rest is tested through a server.
#include "jobs/mirror/view.h"

#include <gtest/gtest.h>

#include "jobs/mirror/verify.h"
#include "support/check.h"
#include "support/hand_clock.h"

namespace parallax::jobs::mirror {
namespace {

using namespace std::chrono_literals;
using store::Container;
using test::Must;

class ViewTest : public testing::Test {
 protected:
  std::shared_ptr<const Container> Create(std::string_view name,
                                          store::ContainerSettings settings) {
    using store::PartitionScheme;
    settings.partitioning = Must(PartitionScheme::Make(PartitionScheme::Kind::kHashV2, {"/id"}));
    return Must(store_->CreateContainer(database_, name, std::move(settings)));
  }

  void CreateView() {
    const std::string query = "SELECT c.g, SUM(c.n) AS sum, MIN(c.n) AS least FROM c GROUP BY c.g";
    view_ = Create("view", {.view = store::ViewDefinition{source_->id, query}});
    Await();
  }

  void Await() { Must(AwaitView(*store_, *jobs_, *view_, 60s)); }

  static store::Item ItemOf(const Container& container, std::string_view json) {
    document::Parser parser;
    return Must(store::MakeItem(container, *Must(parser.Parse(json))));
  }

  // A document that has only an id is deleted.
  void Write(const Container& container, std::string_view json) {
    const store::Item item = ItemOf(container, json);
    Must(store_->TransactAndWait(container.id, [&](store::Transaction& transaction) {
      transaction.AllowWritesToView();
      return json.contains(',') ? transaction.Put(item.key, item.body)
                                : transaction.Delete(item.key);
    }));
  }

  void TrimAll() {
    clock_.Advance(1h);
    while (Must(store_->TrimLog(source_->id, clock_.Now())).has_more) continue;
  }

  std::string Row() {
    Await();
    const auto row = Must(store_->Read(view_->id, ItemOf(*view_, R"({"id":"g"})").key));
    return row ? row->body : "";
  }

  Comparison Compare() { return Must(Verify(*store_, *jobs_, view_->path(), 10, {})); }

  test::TemporaryFolder folder_;
  test::HandClock clock_;
  std::unique_ptr<store::Store> store_ =
      Must(store::Store::Open({.folder = folder_.path(), .clock = &clock_}));
  store::DatabaseId database_ = Must(store_->CreateDatabase("d")).id;
  std::shared_ptr<const Container> source_ = Create("source", {.default_ttl_seconds = -1});
  std::shared_ptr<const Container> view_;
  std::unique_ptr<Runtime> jobs_ = Must(Runtime::Open(*store_, {ViewPreset(*store_)}));
};

TEST_F(ViewTest, IsBuiltFromATrimmedLog) {
  for (const char* json : {R"({"id":"a","g":"g","n":1})", R"({"id":"b","g":"g","n":2})",
                           R"({"id":"a","g":"g","n":30})", R"({"id":"b"})"}) {
    Write(*source_, json);
  }
  TrimAll();
  CreateView();
  EXPECT_EQ(Row(), R"({"id":"g","g":"g","sum":30,"least":30})");
  EXPECT_TRUE(IsBuilt(*store_, *view_));
}

TEST_F(ViewTest, AReplayFindsDeletesThatTheLogHasLost) {
  CreateView();
  Write(*source_, R"({"id":"a","g":"g","n":1})");
  Write(*source_, R"({"id":"b","g":"g","n":2})");
  Await();
  jobs_.reset();
  Write(*source_, R"({"id":"a"})");
  TrimAll();
  jobs_ = Must(Runtime::Open(*store_, {ViewPreset(*store_)}));
  Must(jobs_->Replay(view_->path(), {}));
  EXPECT_EQ(Row(), R"({"id":"g","g":"g","sum":2,"least":2})");
}

TEST_F(ViewTest, VerifyAllowsForADocumentThatHasExpiredAndIsNotSwept) {
  CreateView();
  Write(*source_, R"({"id":"a","g":"g","n":1,"ttl":5})");
  Write(*source_, R"({"id":"b","g":"g","n":2})");
  clock_.Advance(1min);
  const Comparison comparison = Compare();
  EXPECT_TRUE(comparison.is_equal());
  EXPECT_EQ(comparison.source_documents, 2);
  EXPECT_EQ(Row(), R"({"id":"g","g":"g","sum":2,"least":2})");
}

TEST_F(ViewTest, VerifyFindsAWrongGroup) {
  Write(*source_, R"({"id":"a","g":"g","n":1})");
  Write(*source_, R"({"id":"b","g":"h","n":1})");
  CreateView();
  Write(*view_, R"({"id":"g","g":"g","sum":2,"least":1})");
  Write(*view_, R"({"id":"h"})");
  Write(*view_, R"({"id":"i","g":"i"})");
  const Comparison comparison = Compare();
  EXPECT_EQ(std::tuple(comparison.different, comparison.missing, comparison.extra),
            std::tuple(1, 1, 1));
}

TEST_F(ViewTest, TheStoreItselfRefusesWrites) {
  CreateView();
  const store::Item item = ItemOf(*view_, R"({"id":"g"})");
  const Status put = store_->TransactAndWait(view_->id, [&](store::Transaction& transaction) {
    return transaction.Put(item.key, item.body);
  });
  ASSERT_FALSE(put);
  EXPECT_EQ(put.error().code, ErrorCode::kForbidden);
}

}  // namespace
}  // namespace parallax::jobs::mirror
