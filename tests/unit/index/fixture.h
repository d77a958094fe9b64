#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>

#include "base/format.h"
#include "document/parser.h"
#include "index/indexes.h"
#include "index/source.h"
#include "lang/nosql/query.h"
#include "store/item.h"
#include "support/check.h"

namespace parallax::index {

using test::Must;

// Reads every document, whatever the query tells it.
class WholeScan final : public ItemSource {
 public:
  WholeScan(const store::Store& store, const store::Container& container, store::KeySpan span)
      : ItemSource(container), store_(store), id_(container.id), span_(std::move(span)) {}

  Status Scan(const lang::nosql::Condition& /*condition*/, std::string_view from_key,
              const Visitor& visit) override {
    const store::KeySpan rest{std::max(span_.start, std::string(from_key)), span_.end};
    return store_.Scan(id_, {&rest, 1}, AsCandidates(visit));
  }

 private:
  const store::Store& store_;
  store::ContainerId id_;
  store::KeySpan span_;
};

// One container, partitioned by /p, and its indexes.
class IndexTest : public testing::Test {
 protected:
  struct Answer {
    std::vector<std::string> rows;
    std::size_t documents_read = 0;
  };

  IndexTest() {
    const auto scheme =
        Must(store::PartitionScheme::Make(store::PartitionScheme::Kind::kHashV2, {"/p"}));
    container_ = Must(store_->CreateContainer(Must(store_->CreateDatabase("d")).id, "c",
                                              {.partitioning = scheme}));
  }

  void Restart() {
    indexes_.reset();
    indexes_ = Must(Indexes::Open(*store_, options_));
  }

  void SetPolicy(std::string_view policy) {
    store::ContainerSettings settings = container_->settings;
    settings.client_properties = Formatted(R"({{"indexingPolicy":{}}})", policy);
    container_ = Must(store_->ReplaceContainer(*container_, settings));
  }

  void WaitUntilBuilt() {
    while (indexes_->PercentBuilt(container_->id) < 100)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  // One transaction. A document with "gone" is deleted.
  void Write(const std::vector<std::string>& documents) {
    const auto container = store_->catalog()->containers.begin()->second;
    document::Parser parser;
    Must(store_->TransactAndWait(container->id, [&](store::Transaction& transaction) -> Status {
      for (const std::string& json : documents) {
        const document::Value& document = *Must(parser.Parse(json));
        store::Item item = Must(store::MakeItem(*container, document));
        RETURN_IF_ERROR(document["gone"].exists() ? transaction.Delete(item.key)
                                                  : transaction.Put(item.key, item.body));
      }
      return {};
    }));
  }

  static Answer Drain(lang::nosql::DocumentSource& source, const std::string& text,
                      std::size_t page_rows) {
    const auto query = Must(lang::nosql::Query::Compile(text));
    Answer answer;
    std::string continuation;
    do {
      auto page = Must(query.Run(source, {.page_rows = page_rows, .continuation = continuation}));
      answer.rows.append_range(page.rows);
      answer.documents_read += page.documents_read;
      continuation = std::move(page.continuation);
    } while (!continuation.empty());
    return answer;
  }

  Answer Indexed(const std::string& text, std::size_t page_rows = 100,
                 const store::KeySpan& span = {}) {
    IndexedSource source(*indexes_, *container_, span);
    return Drain(source, text, page_rows);
  }

  Answer Scanned(const std::string& text, const store::KeySpan& span = {}) {
    WholeScan source(*store_, *container_, span);
    return Drain(source, text, 100'000);
  }

  const test::TemporaryFolder folder_;
  const std::unique_ptr<store::Store> store_ =
      Must(store::Store::Open({.folder = folder_.path() / "store"}));
  std::shared_ptr<const store::Container> container_;
  // So small that a few documents reach every flush and merge.
  IndexOptions options_{.folder = folder_.path() / "index",
                        .step_bytes = 64 * limits::kKibibyte,
                        .flush_bytes = 16 * limits::kKibibyte,
                        .flush_interval = std::chrono::milliseconds(5),
                        .follow_pace = std::chrono::milliseconds(2),
                        .retry_delay = std::chrono::milliseconds(5)};
  std::unique_ptr<Indexes> indexes_;
};

}  // namespace parallax::index
