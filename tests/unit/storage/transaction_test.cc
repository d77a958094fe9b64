// Scans inside transactions, and the catalog's children.
#include <gtest/gtest.h>

#include "base/format.h"
#include "document/parser.h"
#include "store/item.h"
#include "store/store.h"
#include "support/check.h"

namespace parallax::store {
namespace {

using test::Must;

class TransactionTest : public testing::Test {
 protected:
  TransactionTest() {
    const auto scheme = Must(PartitionScheme::Make(PartitionScheme::Kind::kHashV2, {"/pk"}));
    container_ = Must(store_->CreateContainer(Must(store_->CreateDatabase("d")).id, "c", {scheme}));
  }

  std::unique_ptr<Store> Open() const { return Must(Store::Open({.folder = folder_.path()})); }

  Item ItemOf(std::string_view partition, std::string_view id) const {
    document::Parser parser;
    const std::string json = Formatted(R"({{"id":"{}","pk":"{}"}})", id, partition);
    return Must(MakeItem(*container_, *Must(parser.Parse(json))));
  }

  // Does not wait for the sync.
  void Stage(const Item& item) {
    store_->Transact(
        container_->id, [&](Transaction& other) { return other.Put(item.key, item.body); },
        [](const Result<const Transaction*>&) {});
  }

  std::size_t Count(Transaction& transaction, std::string_view partition) const {
    std::size_t count = 0;
    Must(transaction.Scan(
        ItemOf(partition, "any").partition, "",
        [&](std::string_view, const Stamp&, std::string_view) { return ++count > 0; }));
    return count;
  }

  ParentId AddChild(ParentId parent, const std::string& name) {
    const Child child{.parent = parent, .kind = "k", .name = name, .body = "{}"};
    return Must(store_->PutChild(child, [](const Child*) { return Status(); }))->id;
  }

  test::TemporaryFolder folder_;
  std::unique_ptr<Store> store_ = Open();
  std::shared_ptr<const Container> container_;
};

TEST_F(TransactionTest, AScanSeesEachStagedWriteOnce) {
  for (std::size_t count = 1; count <= 300; ++count) {
    Stage(ItemOf("p", std::to_string(count)));
    Stage(ItemOf("p", "1"));
    const auto check = [&](Transaction& transaction) {
      EXPECT_EQ(Count(transaction, "p"), count);
      return Status();
    };
    store_->Transact(container_->id, check, [](const Result<const Transaction*>&) {});
  }
}

// Staging from inside the body would deadlock if a slow body were ever run under the staging lock.
TEST_F(TransactionTest, OnlyWritesToTheScannedPartitionUndoASlowBody) {
  std::size_t attempts = 0;
  Must(store_->TransactAndWait(container_->id, [&](Transaction& transaction) {
    transaction.MarkSlow();
    EXPECT_EQ(Count(transaction, "p"), attempts);
    ++attempts;
    Stage(ItemOf(attempts < 10 ? "p" : "pp", std::to_string(attempts)));
    return Status();
  }));
  EXPECT_EQ(attempts, 10);
}

TEST_F(TransactionTest, ChildrenAreDeletedWithAnyAncestor) {
  const DatabaseId database = container_->database_id;
  AddChild(Child::kAccount, "stays");
  AddChild(container_->id, "script");
  const ParentId user = AddChild(database, "user");
  AddChild(user, "permission");
  EXPECT_EQ(AddChild(database, "user"), user);

  Must(store_->DeleteDatabase(database));
  EXPECT_FALSE(store_->PutChild({.parent = user}, [](const Child*) { return Status(); }));
  store_.reset();
  store_ = Open();
  EXPECT_EQ(store_->catalog()->children.size(), 1);
  EXPECT_NE(store_->catalog()->FindChild(Child::kAccount, "k", "stays"), nullptr);
}

}  // namespace
}  // namespace parallax::store
