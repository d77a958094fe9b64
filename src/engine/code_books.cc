#include "engine/code_books.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <functional>
#include <future>
#include <limits>
#include <map>
#include <memory_resource>
#include <optional>
#include <shared_mutex>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <boost/unordered/unordered_flat_map.hpp>
#include <duckdb/common/types/hash.hpp>
#include <duckdb/common/types/string_type.hpp>

#include "base/format.h"

namespace parallax::engine {
namespace {

using TextCode = std::uint32_t;
using duckdb::string_t;

constexpr std::size_t kMostCodes = (1U << 20) - 1;  // With more, an array is no quicker.
constexpr std::size_t kBytesPerCode = 96;           // In the map and the list, with their slack.
constexpr std::int64_t kLeastRowsToCode = 2048;  // Fewer are grouped faster than codes are planned.
constexpr std::int64_t kRowsCodedPerCredit = 4;
constexpr std::int64_t kRowsCodedFreely = 8192;
// A book that has overflowed begins again only after queries have grouped this many times its rows.
constexpr std::int64_t kPassesAfterOverflow = 16;
constexpr std::size_t kRowsPerCodingThread = 64 * 1024UZ;
// For another query that is coding. After that, it is quicker to do without.
constexpr std::chrono::milliseconds kPatienceForBook(10);

// The texts that have codes. Not thread-safe, but what Share gives is never written again.
class TextList {
 public:
  std::size_t size() const { return texts_->size(); }
  std::size_t bytes() const { return size() * kBytesPerCode + long_bytes_; }

  // 0 if it has none.
  TextCode Find(const string_t& text) const {
    const auto found = codes_.find(text);
    return found != codes_.end() ? found->second : 0;
  }

  TextCode FindOrAdd(string_t text) {
    if (const TextCode code = Find(text); code != 0) return code;
    if (!text.IsInlined()) {
      const std::string_view view(text.GetData(), text.GetSize());
      auto* copy = static_cast<char*>(long_texts_->allocate(view.size(), 1));
      text = string_t(copy, static_cast<std::uint32_t>(view.copy(copy, view.size())));
      long_bytes_ += 2 * view.size();
    }
    if (size() == texts_->capacity()) {
      auto larger = std::make_shared<std::vector<string_t>>();
      larger->reserve(2 * size());
      larger->append_range(*texts_);
      texts_ = std::move(larger);
    }
    texts_->push_back(text);
    return codes_.emplace(text, size() - 1).first->second;
  }

  void Share(CodedColumn& column) const {
    column.texts = texts_->data();
    column.size = std::ssize(*texts_);
    column.owner_of_texts =
        std::make_shared<const std::pair<Texts, LongTexts>>(texts_, long_texts_);
  }

 private:
  using Texts = std::shared_ptr<std::vector<string_t>>;
  using LongTexts = std::shared_ptr<std::pmr::monotonic_buffer_resource>;

  struct Hash {
    // Short text lies in the value itself, padded with zeros. The map mixes the bits again.
    std::size_t operator()(const string_t& text) const {
      if (!text.IsInlined()) return duckdb::Hash(text);
      const auto [head, rest] = std::bit_cast<std::array<std::uint64_t, 2>>(text);
      constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
      return std::rotl(head * kOdd, 32) + rest;
    }
  };

  Texts texts_ = std::make_shared<std::vector<string_t>>(1, string_t(""));  // The first is null's.
  LongTexts long_texts_ = std::make_shared<std::pmr::monotonic_buffer_resource>();
  std::size_t long_bytes_ = 0;
  boost::unordered_flat_map<string_t, TextCode, Hash> codes_;
};

template <typename ArrowType, typename CodeOfRow>
std::shared_ptr<arrow::Array> ArrayOf(std::uint32_t rows, const CodeOfRow& code_of_row) {
  std::vector<typename ArrowType::c_type> codes(rows);
  for (std::uint32_t row = 0; row < rows; ++row) codes[row] = code_of_row(row);
  return std::make_shared<arrow::NumericArray<ArrowType>>(
      rows, arrow::Buffer::FromVector(std::move(codes)));
}

// In the narrowest type that holds all of `codes`. Each row's is at its position, or for a
// dictionary, at its entry's.
std::shared_ptr<arrow::Array> Spread(std::span<const TextCode> codes, const arrow::Array* values,
                                     std::uint32_t rows) {
  const auto make = [&, highest = std::ranges::max(codes)](const auto& position_of) {
    const auto code_of_row = [&](std::uint32_t row) { return codes[position_of(row)]; };
    if (highest <= std::numeric_limits<std::uint8_t>::max())
      return ArrayOf<arrow::UInt8Type>(rows, code_of_row);
    if (highest <= std::numeric_limits<std::uint16_t>::max())
      return ArrayOf<arrow::UInt16Type>(rows, code_of_row);
    return ArrayOf<arrow::UInt32Type>(rows, code_of_row);
  };
  if (values == nullptr) return make([](std::uint32_t /*row*/) { return 0; });
  if (values->type_id() != arrow::Type::DICTIONARY) return make(std::identity());
  const auto through = [&](const auto* entries) {
    return make([entries](std::uint32_t row) { return entries[row]; });
  };
  switch (values->type()->byte_width()) {
    case 1: return through(values->data()->GetValues<std::uint8_t>(1));
    case 2: return through(values->data()->GetValues<std::uint16_t>(1));
    default: return through(values->data()->GetValues<std::uint32_t>(1));
  }
}

std::int64_t RowsOf(std::span<const lake::LivePart> parts) {
  std::int64_t rows = 0;
  for (const lake::LivePart& live : parts) rows += live.part->extent().rows;
  return rows;
}

}  // namespace

class CodeBooks::Book {
 public:
  explicit Book(std::size_t most_bytes, std::int64_t credit = 0)
      : most_bytes_(most_bytes), credit_(std::make_shared<std::atomic<std::int64_t>>(credit)) {}

  const std::shared_ptr<std::atomic<std::int64_t>>& credit() const { return credit_; }
  std::timed_mutex& mutex() { return mutex_; }

  // The rest require mutex().
  std::size_t bytes() const { return texts_.bytes() + code_bytes_; }
  bool has_overflowed() const { return texts_.size() > kMostCodes || bytes() > most_bytes_; }

  std::shared_ptr<const CodedColumn> CodeAll(const Request& request, const Usage& usage) {
    std::erase_if(parts_, [&](const auto& entry) {
      const bool is_gone = entry.second.part.expired();
      if (is_gone) code_bytes_ -= BytesOf(*entry.second.codes);
      return is_gone;
    });
    const std::vector<lake::LivePart>& parts = request.snapshot.version->parts;
    std::vector<lake::LivePart> missing;
    for (const lake::LivePart& live : parts) {
      if (!parts_.contains(live.part.get())) missing.push_back(live);
    }
    if (!Afford(RowsOf(missing), RowsOf(parts), request.is_filtered) ||
        !AddParts(missing, request, usage)) {
      return nullptr;
    }
    auto column = std::make_shared<CodedColumn>();
    for (const lake::LivePart& live : parts) column->parts.push_back(parts_[live.part.get()].codes);
    texts_.Share(*column);
    return column;
  }

 private:
  struct KnownPart {
    std::weak_ptr<const lake::Part> part;
    std::shared_ptr<const PartCodes> codes;
  };

  struct Task {
    const lake::Part* part = nullptr;
    lake::Block block;
    std::shared_ptr<arrow::Array>* codes = nullptr;
  };

  static std::size_t BytesOf(const PartCodes& codes) {
    constexpr std::size_t kBytesPerArray = 512;
    std::size_t bytes = 0;
    for (const auto& block : codes)
      bytes += kBytesPerArray + block->length() * block->type()->byte_width();
    return bytes;
  }

  bool Afford(std::int64_t new_rows, std::int64_t all_rows, bool is_filtered) {
    const std::int64_t credit = std::min(credit_->load(), all_rows);
    const std::int64_t expected = is_filtered ? 0 : all_rows;
    if (new_rows > (credit + expected) * kRowsCodedPerCredit + kRowsCodedFreely) return false;
    *credit_ = std::max<std::int64_t>(credit - new_rows / kRowsCodedPerCredit, 0);
    return true;
  }

  bool AddParts(std::span<const lake::LivePart> parts, const Request& request, const Usage& usage) {
    std::vector<PartCodes> codes(parts.size());
    std::vector<Task> tasks;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Result<std::vector<lake::Block>> blocks = parts[i].part->Blocks();
      if (!blocks) return false;
      codes[i].resize(blocks->size());
      for (const lake::Block& block : *blocks)
        tasks.push_back({parts[i].part.get(), block, &codes[i][block.index]});
    }
    if (!RunTasks(tasks, RowsOf(parts) / kRowsPerCodingThread, request, usage)) return false;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      code_bytes_ += BytesOf(codes[i]);
      parts_[parts[i].part.get()] = {parts[i].part,
                                     std::make_shared<const PartCodes>(std::move(codes[i]))};
    }
    return !has_overflowed();
  }

  // The threads inherit the caller's priority.
  bool RunTasks(std::span<const Task> tasks, std::size_t most_threads, const Request& request,
                const Usage& usage) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t i = next++; i < tasks.size(); i = next++) {
        if (usage.stop.stop_requested() || !Run(tasks[i], request)) next = tasks.size();
      }
    };
    std::vector<std::future<void>> helpers;
    try {
      while (helpers.size() + 1 < std::min(most_threads, usage.threads))
        helpers.push_back(std::async(std::launch::async, work));
    } catch (const std::system_error&) {
      next = tasks.size();  // The system is out of threads.
    }
    work();
    helpers.clear();
    return std::ranges::all_of(tasks, [](const Task& task) { return *task.codes != nullptr; });
  }

  bool Run(const Task& task, const Request& request) {
    const auto values = task.part->Read(task.block, request.column.fields);
    if (!values) return false;
    const arrow::Array* texts = values->get();
    if (texts != nullptr && texts->type_id() == arrow::Type::DICTIONARY)
      texts = static_cast<const arrow::DictionaryArray*>(texts)->dictionary().get();
    if (texts != nullptr && texts->type_id() != arrow::Type::STRING) return false;
    const std::optional<std::vector<TextCode>> codes =
        LookUp(static_cast<const arrow::StringArray*>(texts), request.is_null_empty);
    if (codes) *task.codes = Spread(*codes, values->get(), task.block.rows);
    return codes.has_value();
  }

  // With no texts, it gives the code of one null. Nothing if the book overflows.
  std::optional<std::vector<TextCode>> LookUp(const arrow::StringArray* texts, bool is_null_empty) {
    std::vector<string_t> wanted(texts != nullptr ? texts->length() : 1);
    const auto is_text = [&](std::int64_t i) { return texts != nullptr && texts->IsValid(i); };
    for (std::int64_t i = 0; i < std::ssize(wanted); ++i) {
      const std::string_view text = is_text(i) ? texts->GetView(i) : "";
      wanted[i] = string_t(text.data(), static_cast<std::uint32_t>(text.size()));
    }
    std::vector<TextCode> codes(wanted.size());
    {
      const std::shared_lock lock(texts_mutex_);
      std::ranges::transform(wanted, codes.begin(), std::bind_front(&TextList::Find, &texts_));
    }
    const std::scoped_lock lock(texts_mutex_);
    for (std::int64_t i = 0; i < std::ssize(wanted); ++i) {
      if (!is_null_empty && !is_text(i)) {
        codes[i] = 0;
      } else if (codes[i] == 0) {
        codes[i] = texts_.FindOrAdd(wanted[i]);
        if (has_overflowed()) return std::nullopt;
      }
    }
    return codes;
  }

  const std::size_t most_bytes_;
  const std::shared_ptr<std::atomic<std::int64_t>> credit_;
  std::timed_mutex mutex_;
  std::shared_mutex texts_mutex_;  // Among the threads of RunTasks.
  TextList texts_;
  std::map<const lake::Part*, KnownPart> parts_;
  std::size_t code_bytes_ = 0;
};

CodeBooks::CodeBooks(std::size_t capacity_bytes)
    : capacity_bytes_(capacity_bytes), books_(capacity_bytes), shrinker_([this] {
        const std::scoped_lock lock(mutex_);
        books_.DropOlderHalf();
      }) {}

std::shared_ptr<const CodedColumn> CodeBooks::Code(const Request& request, Coding& coding,
                                                   Usage& usage) {
  const std::int64_t rows = RowsOf(request.snapshot.version->parts);
  if (rows < kLeastRowsToCode || rows * sizeof(TextCode) > most_book_bytes() / 2 ||
      usage.bytes > most_book_bytes())
    return nullptr;
  const std::string key = Formatted("{} {} {}", request.snapshot.container, request.is_null_empty,
                                    lake::PathName(request.column.fields));
  const std::shared_ptr<Book> book = Open(key);
  coding.credits.push_back(book->credit());
  const std::unique_lock lock(book->mutex(), kPatienceForBook);
  if (!lock || book->has_overflowed()) return nullptr;
  std::shared_ptr<const CodedColumn> column = book->CodeAll(request, usage);
  if (book->has_overflowed()) {
    Put(key, std::make_shared<Book>(most_book_bytes(), -kPassesAfterOverflow * rows), 0);
  } else {
    Put(key, book, book->bytes());
  }
  if (column == nullptr) return nullptr;
  ++columns_coded_;
  usage.bytes += book->bytes();
  return coding.columns.emplace_back(std::move(column));
}

std::shared_ptr<CodeBooks::Book> CodeBooks::Open(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (const std::shared_ptr<Book>* book = books_.Find(key)) return *book;
  auto book = std::make_shared<Book>(most_book_bytes());
  books_.Put(key, book, sizeof(Book));
  return book;
}

void CodeBooks::Put(const std::string& key, std::shared_ptr<Book> book, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  books_.Put(key, std::move(book), sizeof(Book) + bytes);
}

}  // namespace parallax::engine
