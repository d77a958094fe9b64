#include "mongo/sources.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/limits.h"
#include "lang/mongo/errors.h"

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
  SpanScanner(const store::Store& store, store::ContainerId collection,
              std::vector<store::KeySpan> spans, bool is_backward)
      : store_(store),
        collection_(collection),
        spans_(std::move(spans)),
        is_backward_(is_backward) {
    if (!is_backward) std::ranges::reverse(spans_);
  }

  Result<bson::Value> Next() override {
    while (unread_.empty()) {
      if (spans_.empty()) return bson::Value();
      RETURN_IF_ERROR(ReadBatch());
    }
    const std::string_view body = unread_.substr(0, LoadLittleEndian<std::uint32_t>(unread_));
    unread_.remove_prefix(body.size());
    return DocumentOf(body);
  }

 private:
  Status ReadBatch() {
    batch_.clear();
    std::optional<std::string> last_key;
    const store::Store::Visitor keep = [&](std::string_view key, const auto&,
                                           std::string_view body) {
      batch_ += body;
      if (batch_.size() >= batch_bytes_) last_key = key;
      return !last_key;
    };
    store::KeySpan& span = spans_.back();
    RETURN_IF_ERROR(is_backward_ ? store_.ScanBackward(collection_, span, keep)
                                 : store_.Scan(collection_, {&span, 1}, keep));
    // A scan of what has been erased finds nothing, which must not pass for the end.
    if (!store_.EndOfLog(collection_))
      return lang::mongo::Refuse(lang::mongo::Code::kQueryPlanKilled, "collection dropped");
    if (!last_key) {
      spans_.pop_back();
    } else if (is_backward_) {
      span.end = *std::move(last_key);
    } else {
      span.start = *std::move(last_key) + '\0';
    }
    batch_bytes_ = std::min(4 * batch_bytes_, kMostScanBytes);
    unread_ = batch_;
    return {};
  }

  const store::Store& store_;
  const store::ContainerId collection_;
  std::vector<store::KeySpan> spans_;  // What is left. The one being read is last.
  const bool is_backward_;
  std::size_t batch_bytes_ = kFirstScanBytes;
  std::string batch_;  // Bodies, each of which starts with its length.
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
  return std::make_unique<SpanScanner>(store, collection, std::move(spans), is_backward);
}

std::unique_ptr<Candidates> FetchVersions(const store::Store& store, store::ContainerId collection,
                                          std::unique_ptr<index::CollectionReader> reader) {
  return std::make_unique<VersionFetcher>(store, collection, std::move(reader));
}

}  // namespace parallax::mongo
