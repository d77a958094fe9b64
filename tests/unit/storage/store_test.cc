#include "store/store.h"

#include <atomic>
#include <future>

#include <gtest/gtest.h>

#include "base/format.h"
#include "feed/cursor.h"
#include "support/check.h"

namespace parallax::store {
namespace {

using test::Must;

class StoreTest : public testing::Test {
 protected:
  StoreTest() {
    const auto scheme = Must(PartitionScheme::Make(PartitionScheme::Kind::kHashV2, {"/id"}));
    id_ = Must(store_->CreateContainer(Must(store_->CreateDatabase("d")).id, "c", {scheme}))->id;
  }

  static DocumentKey Key(int number) {
    return {static_cast<RangeId>(number % kRangesPerContainer), std::to_string(number)};
  }

  int ReadNumber(int key) const {
    const std::optional<Document> document = Must(store_->Read(id_, Key(key)));
    return document ? std::stoi(document->body) : 0;
  }

  // Padded, so that the documents do not all fit in memory.
  void Increment(int first_key, int count) {
    Must(store_->TransactAndWait(id_, [&](Transaction& transaction) -> Status {
      for (int key = first_key; key < first_key + count; ++key) {
        ASSIGN_OR_RETURN(const Document* document, transaction.Read(Key(key)));
        const int next = document == nullptr ? 1 : std::stoi(document->body) + 1;
        RETURN_IF_ERROR(transaction.Put(Key(key), std::to_string(next) + std::string(4000, ' ')));
      }
      return {};
    }));
  }

  test::TemporaryFolder folder_;
  std::unique_ptr<Store> store_ =
      Must(Store::Open({.folder = folder_.path(), .memory_bytes = limits::kMebibyte}));
  ContainerId id_ = 0;
};

TEST_F(StoreTest, ConcurrentTransactionsLoseNoUpdateAndReadsNeverGoBack) {
  constexpr int kKeys = 120;
  constexpr int kRounds = 15;
  std::atomic<bool> is_over = false;
  auto reader = std::async(std::launch::async, [&] {
    std::array<int, kKeys> highest{};
    for (int turn = 0; !is_over; ++turn) {
      const int key = turn * 7 % kKeys;
      const int number = ReadNumber(key);
      if (number < std::exchange(highest[key], number)) return false;
    }
    return true;
  });
  std::vector<std::future<void>> writers;
  for (const int width : {1, 1, 4, kKeys}) {
    writers.push_back(std::async(std::launch::async, [&, width] {
      for (int key = 0; key < kRounds * kKeys; key += width) Increment(key % kKeys, width);
    }));
  }
  for (auto& writer : writers) writer.get();
  is_over = true;
  EXPECT_TRUE(reader.get());
  for (int key = 0; key < kKeys; ++key) EXPECT_EQ(ReadNumber(key), 4 * kRounds);
}

TEST_F(StoreTest, TheLogNamesWhatEachChangeSupersedes) {
  Increment(0, 2);
  const Sequence first = store_->committed() - 1;
  EXPECT_FALSE(store_->TransactAndWait(id_, [&](Transaction& transaction) -> Status {
    RETURN_IF_ERROR(transaction.Put(Key(2), "lost"));
    return Fail(ErrorCode::kCancelled, "changed its mind");
  }));
  Must(store_->TransactAndWait(id_, [&](Transaction& transaction) -> Status {
    RETURN_IF_ERROR(transaction.Put(Key(0), "2"));
    RETURN_IF_ERROR(transaction.Delete(Key(1)));
    return transaction.Put(Key(1), "new");
  }));

  store_.reset();
  store_ = Must(Store::Open({.folder = folder_.path()}));
  std::string log;
  feed::Cursor cursor = Must(feed::Cursor::Open(*store_, id_, 0, store_->committed()));
  while (const Change* change = Must(cursor.Next())) {
    log += Formatted("{}{}{} lsn{}", change->starts_transaction ? "| " : "",
                     "CRD"[static_cast<int>(change->kind)], change->key, change->stamp.lsn);
    log += change->previous == 0 ? " " : Formatted(" over{} ", change->previous - first);
  }
  EXPECT_EQ(log, "| C0 lsn1 C1 lsn1 | R0 lsn2 over0 D1 lsn2 over1 C1 lsn2 ");
  EXPECT_EQ(Must(store_->EndOfLog(id_)).lsns, (std::array<Lsn, 4>{2, 2, 0, 0}));
}

TEST_F(StoreTest, ADeletedContainerTakesNoMoreWrites) {
  Increment(0, 1);
  Must(store_->DeleteContainer(id_));
  EXPECT_THROW(Increment(0, 1), std::runtime_error);
  EXPECT_EQ(store_->Read(id_, Key(0)).error().code, ErrorCode::kNotFound);
}

}  // namespace
}  // namespace parallax::store
