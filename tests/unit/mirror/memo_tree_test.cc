#include "jobs/mirror/memo_tree.h"

#include <random>
#include <set>

#include <gtest/gtest.h>

#include "support/check.h"

namespace parallax::jobs::mirror {
namespace {

using test::Must;

class MemoTreeTest : public testing::Test {
 protected:
  MemoTreeTest() {
    using store::PartitionScheme;
    const auto scheme = Must(PartitionScheme::Make(PartitionScheme::Kind::kHashV2, {"/id"}));
    container_ = Must(store_->CreateContainer(Must(store_->CreateDatabase("d")).id, "c",
                                              {.partitioning = scheme}))
                     ->id;
  }

  void Transact(const std::function<void(MemoTree&)>& work) {
    Must(store_->TransactAndWait(container_, [&](store::Transaction& transaction) {
      Memos memos(transaction, 1);
      MemoTree tree(memos, Memo::kCandidates);
      work(tree);
      return tree.Save();
    }));
  }

  std::size_t CountMemos() const {
    std::size_t count = 0;
    Must(store_->ScanMemos(container_, "",
                           [&](std::string_view, std::string_view) { return ++count > 0; }));
    return count;
  }

  test::TemporaryFolder folder_;
  std::unique_ptr<store::Store> store_ = Must(store::Store::Open({.folder = folder_.path()}));
  store::ContainerId container_ = 0;
};

TEST_F(MemoTreeTest, AgreesWithAMultisetAndLeavesNothingWhenEmpty) {
  std::mt19937 random(1);
  const auto any_key = [&] {
    const auto number = static_cast<std::uint32_t>(random() % 5000);
    std::string key(reinterpret_cast<const char*>(&number), sizeof number);
    return key.append(number % 97 == 0 ? 3000 : number % 40, '\xFF');
  };
  std::multiset<std::string> model;
  const auto change = [&](MemoTree& tree, unsigned adds_in_ten) {
    const std::string key = any_key();
    const auto next = model.lower_bound(key);
    if (random() % 20 == 0) {  // Seldom, so that changes are left waiting at every level.
      ASSERT_EQ(Must(tree.FirstFrom(key)),
                next == model.end() ? std::nullopt : std::optional(*next));
    }
    if (random() % 10 < adds_in_ten) {
      Must(tree.Add(*model.insert(key), 1));
    } else if (!model.empty()) {
      const auto victim = next == model.end() || random() % 3 == 0 ? model.begin() : next;
      Must(tree.Add(model.extract(victim).value(), -1));
    }
  };
  for (const unsigned adds_in_ten : {9, 2, 7, 0, 0}) {
    for (int round = 0; round < 20; ++round) {
      Transact([&](MemoTree& tree) {
        for (int i = 0; i < 200; ++i) change(tree, adds_in_ten);
      });
    }
    if (adds_in_ten == 9) {
      EXPECT_GT(CountMemos(), 64U) << "too few for four levels";
    }
  }
  EXPECT_TRUE(model.empty());
  EXPECT_EQ(CountMemos(), 0U);
}

TEST_F(MemoTreeTest, AChangeRewritesFewNodesOfALargeTree) {
  constexpr int kKeys = 100'000;
  constexpr int kChanges = 2000;
  std::mt19937 random(1);
  const auto add = [&](int count) {
    Transact([&](MemoTree& tree) {
      for (int i = 0; i < count; ++i) Must(tree.Add(std::to_string(random()), 1));
    });
  };
  add(kKeys);
  const store::Sequence before = store_->committed();  // Each memo written takes one.
  add(kChanges);
  EXPECT_LT(store_->committed() - before, kChanges / 5U);
}

}  // namespace
}  // namespace parallax::jobs::mirror
