// Cuts a result into pages that need no state but the continuation. A query is run in one of two
// ways:
//
// In key order, if no part of it has ORDER BY, DISTINCT or grouping. The page resumes the scan at a
// document, and passes over the rows of that document which were given already.
//
// Sorted, otherwise. Each row has a key of bytes: its sort keys, document and place in a JOIN; or
// its value, for DISTINCT; or its group. A page is the least keys from the continuation's on.
#include <algorithm>
#include <unordered_map>

#include "base/encoding.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/murmur.h"
#include "document/parser.h"
#include "lang/nosql/continuation.h"
#include "lang/nosql/evaluator.h"
#include "lang/nosql/least_rows.h"
#include "lang/nosql/program.h"

namespace parallax::lang::nosql {
namespace {

constexpr std::size_t kMostPageRows = 100'000;
constexpr std::size_t kMostSortedBytes = 16 * limits::kPageBytes;
// A longer key is cut short in a continuation, which then counts the rows that share what is left.
constexpr std::size_t kTokenKeyBytes = 700;  // So that a token fits in 1 KiB.

// After a page that read so many documents, the next works out later rows too, in proportion.
constexpr std::size_t kCostlyDocuments = 5000;
constexpr std::size_t kDocumentsPerRowAhead = 4;

// A parser in use is not in the pool, so a user's function may run a query of its own.
thread_local std::vector<document::Parser> spare_parsers;

class Pager {
 public:
  Pager(const Program& program, DocumentSource& source, const RunOptions& options,
        Continuation start)
      : program_(program),
        select_(program.select),
        source_(source),
        options_(options),
        start_(std::move(start)),
        rows_before_(start_.rows_before),
        context_(options.time_limit, options.stop),
        evaluator_(
            context_, program.slots, [this](const auto& sink) { return ScanDocuments(sink); },
            options.user_functions) {
    context_.now = start_.now;
    context_.claim.emplace(memory::Use::kQuery, "the query");
    context_.is_planar = program.settings.is_planar;
  }

  Result<Page> Run() {
    if (IsAtLimit()) return Page();
    start_.is_sorted ? RunSorted() : RunInKeyOrder();
    RETURN_IF_ERROR(context_.status());
    return std::move(page_);
  }

  bool is_reading_ahead() const { return is_reading_ahead_; }

 private:
  // --- Documents in.

  // Nothing if the documents have to be read.
  std::optional<bool> ScanSummaries(const Evaluator::RowSink& sink) {
    const std::optional<SummaryPlan>& plan = program_.summary_plan;
    if (!plan || options_.summaries == nullptr ||
        source_.OffersFew(program_.condition, options_.summaries->break_even())) {
      return std::nullopt;
    }
    bool goes_on = true;
    const Result<bool> is_done =
        options_.summaries->Summarize(plan->request, [&](const Summary& summary) {
          page_.documents_read += summary.documents;
          return goes_on = evaluator_.Offer(*plan, summary, sink);
        });
    if (is_done == false) return std::nullopt;
    if (!is_done) context_.Fail(std::unexpected(is_done.error()));
    return goes_on && context_.ok();
  }

  bool ScanDocuments(const Evaluator::RowSink& sink) {
    if (const std::optional<bool> goes_on = ScanSummaries(sink)) return *goes_on;
    document::Parser parser =
        spare_parsers.empty() ? document::Parser() : std::move(spare_parsers.back());
    if (!spare_parsers.empty()) spare_parsers.pop_back();
    bool goes_on = true;
    const auto visit = [&](const Candidate& candidate) {
      return goes_on = Enter(candidate) && sink(Load(candidate, parser));
    };
    const Status scanned =
        program_.order.empty()
            ? source_.Scan(program_.condition, start_.is_sorted ? "" : start_.key, visit)
            : source_.ScanInOrder(program_.condition, program_.order, first_position_, visit);
    if (!scanned) context_.Fail(std::unexpected(scanned.error()));
    candidate_ = &kNoCandidate;
    spare_parsers.push_back(std::move(parser));
    return goes_on && context_.ok();
  }

  // False if the page is done.
  bool Enter(const Candidate& candidate) {
    ++page_.documents_read;
    page_.bytes_read += candidate.body.size();
    if (!context_.Spend(candidate.body.size())) return false;
    if (input_spans_documents_) return true;
    if (least_) {
      has_stopped_early_ = !least_->Wants(candidate.floor);
      if (has_stopped_early_) return false;
    } else if (context_.elapsed() > options_.page_time && page_.documents_read > 1) {
      ContinueAt(std::string(candidate.key), 0);
      return false;
    }
    candidate_ = &candidate;
    rows_of_document_ = 0;
    return true;
  }

  Value Load(const Candidate& candidate, document::Parser& parser) {
    if (program_.needs == Program::Needs::kNothing) return Value::Null();
    std::string_view json = candidate.body;
    if (program_.needs == Program::Needs::kSystemProperties) {
      whole_document_.clear();
      source_.AppendDocument(whole_document_, candidate);
      json = whole_document_;
    }
    const auto parsed = parser.ParseBody(json);
    return parsed ? Value(**parsed)
                  : context_.Fail(Fail(ErrorCode::kCorruption, "a stored document is {}",
                                       parsed.error().message));
  }

  // --- Rows out.

  // The current row. Empty if it is undefined.
  std::string Project() {
    if (!program_.copies_documents)
      return ToJson(evaluator_.Evaluate(select_.projection), context_);
    std::string json;
    source_.AppendDocument(json, *candidate_);
    context_.Spend(json.size());
    return json;
  }

  bool IsAtLimit() const {
    return select_.limit &&
           (*select_.limit == 0 || rows_before_ >= select_.offset + *select_.limit);
  }

  // False, with the row not taken, if the page is full.
  bool Take(std::string& row) {
    if (rows_before_ >= select_.offset) {
      const bool is_full =
          page_.rows.size() == page_rows_ || page_bytes_ + row.size() > limits::kPageBytes;
      if (is_full && !page_.rows.empty()) return false;
      page_bytes_ += row.size() + 1;
      context_.Hold(row.size());
      page_.rows.push_back(std::move(row));
    }
    ++rows_before_;
    return true;
  }

  void ContinueAt(std::string key, std::uint64_t ties) {
    page_.continuation =
        Continuation{start_.is_sorted, start_.shape, std::move(key), ties, rows_before_, start_.now}
            .ToString();
  }

  void RunInKeyOrder() {
    evaluator_.ForEachMatch(select_, [&] {
      const std::uint64_t place = rows_of_document_++;
      if (place < start_.ties && candidate_->key == start_.key) return true;
      std::string row = Project();
      if (row.empty() || Take(row)) return !IsAtLimit();
      ContinueAt(std::string(candidate_->key), place);
      return false;
    });
  }

  // --- Sorting.

  void RunSorted() {
    SortedRows sorted = RowsForPage();
    auto& rows = sorted.rows;
    auto next = std::next(
        rows.begin(), static_cast<std::ptrdiff_t>(std::min<std::size_t>(start_.ties, rows.size())));
    while (next != rows.end() && !IsAtLimit() && (next->second.empty() || Take(next->second)))
      ++next;
    if (IsAtLimit() || (next == rows.end() && !sorted.next_key)) return;
    const std::string key =
        (next != rows.end() ? next->first : sorted.next_key.value_or("")).substr(0, kTokenKeyBytes);
    rows.erase(rows.begin(), rows.lower_bound(key));
    ContinueAt(key, std::distance(rows.begin(), next));
    if (options_.read_ahead != nullptr && sorted.documents_read >= kCostlyDocuments &&
        context_.ok())
      options_.read_ahead->Keep(options_.request_name + page_.continuation, std::move(sorted));
  }

  // The rows from the continuation's key on: at least the page's, if they fit in memory.
  SortedRows RowsForPage() {
    const std::uint64_t to_drop = select_.offset - std::min(select_.offset, rows_before_);
    const std::uint64_t to_limit = select_.limit ? select_.offset + *select_.limit - rows_before_
                                                 : std::numeric_limits<std::uint64_t>::max();
    const auto count_for = [&](std::size_t rows) {
      return start_.ties + std::min(to_drop + rows, to_limit);
    };
    std::optional<SortedRows> kept;
    if (options_.read_ahead != nullptr && !options_.continuation.empty())
      kept = options_.read_ahead->Take(options_.request_name + std::string(options_.continuation));
    if (!kept)
      return Sort(count_for(page_rows_),
                  to_drop > 0 ? memory::Affordable(kMostSortedBytes, 2) : 2 * limits::kPageBytes);
    if (!kept->next_key || kept->rows.size() >= count_for(page_rows_)) return *std::move(kept);
    const std::size_t most_bytes = memory::Affordable(ReadAhead::kMostBytesEach, 4);
    const std::size_t fitting = kept->count * most_bytes / (kept->bytes + 1);
    const std::size_t ahead = std::min(fitting, kept->documents_read / kDocumentsPerRowAhead);
    is_reading_ahead_ = true;
    return Sort(count_for(std::max(page_rows_, ahead)), most_bytes);
  }

  SortedRows Sort(std::size_t most, std::size_t most_bytes) {
    least_.emplace(start_.ties + 1, most, most_bytes, context_);
    const std::string resume_key = ResumeKey();
    first_key_ = std::max(start_.key, resume_key);
    // Whether a distinct value was on an earlier page is known only from a scan of them all.
    if (!select_.is_distinct) first_position_ = std::max(PositionOfRow(start_.key), resume_key);
    if (select_.is_distinct) {
      select_.order_by.empty() ? CollectDistinct() : CollectDistinctInOrder();
    } else {
      select_.is_grouped() ? CollectGroups(most) : CollectInOrder();
    }
    SortedRows sorted = std::move(*least_).Finish();
    // An index that let this page stop will start the next where it ended.
    sorted.documents_read = has_stopped_early_ ? 0 : page_.documents_read;
    return sorted;
  }

  bool Wants(std::string_view key) const { return key >= first_key_ && least_->Wants(key); }

  // Less the place in a JOIN, which would put it after its own document.
  static std::string PositionOfRow(const std::string& key) {
    return key.substr(0, key.size() - std::min(key.size(), sizeof(std::uint64_t)));
  }

  static void AppendKey(std::string& key, const Value& value, const SortKey& sort) {
    const std::size_t start = key.size();
    AppendSortKey(key, value);
    if (sort.is_descending) FlipBits(key, start);
  }

  void AppendCreated(std::string& key, std::uint64_t created) const {
    AppendBigEndian(key, select_.order_by.front().is_descending ? ~created : created);
  }

  std::string ResumeKey() const {
    if (!options_.resume_filter) return {};
    const ResumeFilter& filter = *options_.resume_filter;
    std::string key;
    for (std::size_t i = 0; i < filter.keys.size(); ++i) {
      Value value(*filter.keys[i]);
      // An array or an object comes as its type and a hash.
      if (value.is(Kind::kArray)) value = Value();
      if (value.Property("type").string() == "array") value = Value::Builder(Kind::kArray).Finish();
      AppendKey(key, value, select_.order_by[i]);
    }
    if (filter.created && filter.keys.size() == select_.order_by.size())
      AppendCreated(key, *filter.created);
    if (filter.is_exclusive) key.append(2 * sizeof(std::uint64_t) + 1, '\xFF');  // Past any ending.
    return key;
  }

  // Sets key_ for the current row. False if it has no place, as when it lacks a vector.
  bool MakeOrderKey() {
    key_.clear();
    for (const SortKey& sort : select_.order_by) {
      const Value value = evaluator_.Evaluate(sort.expression);
      if (!value.is_defined() && sort.expression.is_score()) return false;
      AppendKey(key_, value, sort);
      if (!context_.Allow(key_.size())) return false;
    }
    if (input_spans_documents_) {
      // Such a row has no document, and its place moves when others come and go. Its value does
      // not.
      AppendIdentity(key_, evaluator_.Evaluate(select_.projection));
      const auto [entry, is_new] = equal_rows_.try_emplace(key_);
      if (is_new) context_.Hold(key_.size() + sizeof *entry);
      AppendBigEndian(key_, entry->second++);
    } else {
      AppendCreated(key_, candidate_->created);
      AppendBigEndian(key_, rows_of_document_++);
    }
    return context_.Spend(key_.size());
  }

  void CollectInOrder() {
    evaluator_.ForEachMatch(select_, [&] {
      if (!MakeOrderKey() || !Wants(key_)) return true;
      if (std::string row = Project(); !row.empty()) least_->Offer(key_, std::move(row));
      return true;
    });
  }

  void CollectGroups(std::size_t count) {
    GroupWindow window{first_key_, count};
    evaluator_.ForEachGroup(select_, window, [&](const std::string& key) {
      least_->Offer(key, Project());  // Even if undefined, so that a continuation can count it.
      return least_->Wants(key);
    });
    least_->StopAt(window.next_key);
  }

  void CollectDistinct() {
    const auto offer = [&] {
      const Value row = evaluator_.Evaluate(select_.projection);
      key_.clear();
      AppendIdentity(key_, row);
      if (row.is_defined() && Wants(key_) && !least_->Has(key_))
        least_->Offer(key_, ToJson(row, context_));
      return context_.Spend(key_.size());
    };
    if (select_.is_grouped()) {
      GroupWindow all;
      evaluator_.ForEachGroup(select_, all, [&](const std::string& /*key*/) { return offer(); });
    } else {
      evaluator_.ForEachMatch(select_, offer);
    }
  }

  // Each value stands where it first comes in the order.
  void CollectDistinctInOrder() {
    std::unordered_map<std::string, std::pair<std::string, std::string>> firsts;
    evaluator_.ForEachMatch(select_, [&] {
      const Value row = evaluator_.Evaluate(select_.projection);
      if (!row.is_defined() || !MakeOrderKey()) return true;
      const auto [entry, is_new] = firsts.try_emplace(IdentityOf(row));
      auto& [key, json] = entry->second;
      if (is_new || key_ < key) {
        context_.Release(key.size() + json.size());
        key = key_;
        json = ToJson(row, context_);
        context_.Hold(key.size() + json.size() +
                      (is_new ? entry->first.size() + sizeof *entry : 0));
      }
      return context_.Spend(entry->first.size());
    });
    for (auto& [identity, first] : firsts) {
      context_.Release(first.first.size() + first.second.size());
      if (Wants(first.first)) least_->Offer(std::move(first.first), std::move(first.second));
    }
  }

  static constexpr Candidate kNoCandidate{};

  const Program& program_;
  const Select& select_;
  DocumentSource& source_;
  const RunOptions& options_;
  const Continuation start_;
  const std::size_t page_rows_ = std::clamp<std::size_t>(options_.page_rows, 1, kMostPageRows);
  const bool input_spans_documents_ = InputSpansDocuments(select_);
  std::uint64_t rows_before_;
  Context context_;
  Evaluator evaluator_;

  const Candidate* candidate_ = &kNoCandidate;
  std::uint64_t rows_of_document_ = 0;
  std::unordered_map<std::string, std::uint64_t> equal_rows_;  // How many have had each key.
  std::string whole_document_;
  std::optional<LeastRows> least_;
  bool is_reading_ahead_ = false;
  bool has_stopped_early_ = false;
  std::string first_key_;
  std::string first_position_;
  std::string key_;
  Page page_;
  std::size_t page_bytes_ = 0;
};

// A fingerprint of what the keys of a query's rows are made of.
std::uint32_t ShapeOf(const Select& select) {
  std::string parts = Formatted("{} {}", select.is_distinct, select.is_grouped());
  for (const SortKey& key : select.order_by)
    parts += Formatted(" {} {}", key.expression.text, key.is_descending);
  for (const Expression& key : select.group_by) parts += Formatted(" {}", key.text);
  return Murmur32(parts);
}

}  // namespace

Result<Page> RunPage(const Program& program, DocumentSource& source, const RunOptions& options) {
  const Select& select = program.select;
  if (const auto& filter = options.resume_filter;
      filter && (filter->keys.empty() || filter->keys.size() > select.order_by.size())) {
    return Fail(ErrorCode::kInvalidArgument, "the resumeFilter does not fit the query's ORDER BY");
  }
  Continuation start{.is_sorted = select.is_distinct || select.is_grouped() ||
                                  !select.order_by.empty() || InputSpansDocuments(select),
                     .shape = ShapeOf(select),
                     .now = options.clock->Now()};
  if (!options.continuation.empty()) {
    ASSIGN_OR_RETURN(start,
                     Continuation::Parse(options.continuation, start.is_sorted, start.shape));
  }
  {
    Pager pager(program, source, options, start);
    Result<Page> page = pager.Run();
    if (page || !pager.is_reading_ahead() || page.error().code != ErrorCode::kExhausted)
      return page;
  }
  // The page alone may fit where the rows ahead did not, and this time none are asked for.
  return Pager(program, source, options, std::move(start)).Run();
}

}  // namespace parallax::lang::nosql
