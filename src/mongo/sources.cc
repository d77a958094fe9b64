#include "mongo/sources.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/limits.h"

namespace parallax::mongo {
namespace {

// A scan reads little at first, since that is often all that is wanted.
constexpr std::size_t kFirstScanBytes = limits::kKibibyte;
constexpr std::size_t kMostScanBytes = 256 * limits::kKibibyte;

class KeyReader final : public Candidates {
 public:
  KeyReader(const store::Store& store, store::ContainerId collection, std::vector<std::string> keys)
      : store_(store), collection_(collection), keys_(std::move(keys)) {}

  Result<bson::Value> Next() override {
    while (next_ < keys_.size()) {
      ASSIGN_OR_RETURN(document_, store_.Read(collection_, {.bytes = std::move(keys_[next_++])}));
      if (document_) return DocumentOf(document_->body);
    }
    return bson::Value();
  }

 private:
  const store::Store& store_;
  const store::ContainerId collection_;
  std::vector<std::string> keys_;
  std::size_t next_ = 0;
  std::optional<store::Document> document_;
};

class SpanScanner final : public Candidates {
 public:
  SpanScanner(const store::Store& store, PageCache* cache, store::ContainerId collection,
              std::vector<store::KeySpan> spans, bool is_backward)
      : store_(store),
        cache_(cache),
        collection_(collection),
        spans_(std::move(spans)),
        is_backward_(is_backward) {
    if (!is_backward) std::ranges::reverse(spans_);
  }

  Result<bson::Value> Next() override {
    while (unread_.empty()) {
      if (spans_.empty()) return bson::Value();
      RETURN_IF_ERROR(TurnPage());
    }
    const std::string_view body = unread_.substr(0, LoadLittleEndian<std::uint32_t>(unread_));
    unread_.remove_prefix(body.size());
    return DocumentOf(body);
  }

 private:
  Status TurnPage() {
    store::KeySpan& rest = spans_.back();
    if (cache_ != nullptr) {
      ASSIGN_OR_RETURN(page_, cache_->Read(collection_, rest.start));
    } else {
      ASSIGN_OR_RETURN(Page page, ReadPage(store_, collection_, rest, is_backward_, page_bytes_));
      page_ = std::make_shared<const Page>(std::move(page));
      page_bytes_ = std::min(4 * page_bytes_, kMostScanBytes);
    }
    unread_ = page_->bodies;
    is_backward_ ? rest.end = page_->span.start : rest.start = page_->span.end;
    if (rest.start >= rest.end) spans_.pop_back();
    return {};
  }

  const store::Store& store_;
  PageCache* const cache_;  // Null unless it reads the whole collection forwards.
  const store::ContainerId collection_;
  std::vector<store::KeySpan> spans_;  // What is left. The one being read is last.
  const bool is_backward_;
  std::size_t page_bytes_ = kFirstScanBytes;
  std::shared_ptr<const Page> page_;
  std::string_view unread_;
};

class VersionFetcher final : public Candidates {
 public:
  VersionFetcher(const store::Store& store, store::ContainerId collection,
                 std::unique_ptr<index::CollectionReader> reader)
      : store_(store), collection_(collection), reader_(std::move(reader)) {}

  Result<bson::Value> Next() override {
    do {
      ASSIGN_OR_RETURN(const std::optional<store::Sequence> version, reader_->Next());
      if (!version) return bson::Value();
      ASSIGN_OR_RETURN(document_, store_.ReadVersion(collection_, 0, *version));
      if (document_) break;
      // It has since been replaced, and trimmed too.
      ASSIGN_OR_RETURN(std::string key, reader_->KeyOf(*version));
      ASSIGN_OR_RETURN(document_, store_.Read(collection_, {.bytes = std::move(key)}));
    } while (!document_);
    return DocumentOf(document_->body);
  }

 private:
  const store::Store& store_;
  const store::ContainerId collection_;
  const std::unique_ptr<index::CollectionReader> reader_;
  std::optional<store::Document> document_;
};

}  // namespace

std::unique_ptr<Candidates> ReadKeys(const store::Store& store, store::ContainerId collection,
                                     std::vector<std::string> keys) {
  return std::make_unique<KeyReader>(store, collection, std::move(keys));
}

std::unique_ptr<Candidates> ScanSpans(const store::Store& store, store::ContainerId collection,
                                      std::vector<store::KeySpan> spans, bool is_backward) {
  return std::make_unique<SpanScanner>(store, nullptr, collection, std::move(spans), is_backward);
}

std::unique_ptr<Candidates> ScanWhole(const store::Store& store, PageCache& cache,
                                      store::ContainerId collection) {
  return std::make_unique<SpanScanner>(store, &cache, collection, std::vector<store::KeySpan>(1),
                                       /*is_backward=*/false);
}

std::unique_ptr<Candidates> FetchVersions(const store::Store& store, store::ContainerId collection,
                                          std::unique_ptr<index::CollectionReader> reader) {
  return std::make_unique<VersionFetcher>(store, collection, std::move(reader));
}

}  // namespace parallax::mongo
