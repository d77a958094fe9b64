// A term is empty if its argument is undefined, and kSpoiler if that is of the wrong kind. Else:
//
//   COUNT      "1"
//   SUM, AVG   the double
//   MIN, MAX   the sort key and, if that rounds an integer, the integer; for MAX they are flipped,
//              so that the least term always wins
#include "lang/nosql/group_tally.h"

#include <cmath>

#include "base/encoding.h"
#include "lang/nosql/access.h"
#include "lang/nosql/functions.h"

namespace parallax::lang::nosql {
namespace {

constexpr std::string_view kSpoiler = "x";

bool Sums(Aggregate aggregate) {
  return aggregate == Aggregate::kSum || aggregate == Aggregate::kAverage;
}

bool Picks(Aggregate aggregate) {
  return aggregate == Aggregate::kMin || aggregate == Aggregate::kMax;
}

Value ValueOfCandidate(Aggregate aggregate, std::string term) {
  if (aggregate == Aggregate::kMax) FlipBits(term, 0);
  constexpr std::size_t kNumberKeyBytes = 1 + sizeof(double);
  Value value = ParseJson(JsonOfSortKey(term));
  if (!value.is(Kind::kNumber) || term.size() == kNumberKeyBytes) return value;
  return Value::Integer(LoadLittleEndian<std::int64_t>(term.substr(kNumberKeyBytes)));
}

}  // namespace

bool GroupTally::Supports(Aggregate aggregate) {
  return aggregate == Aggregate::kCount || Sums(aggregate) || Picks(aggregate);
}

std::string GroupTally::TermOf(Aggregate aggregate, const Value& argument, Context& context) {
  if (!argument.is_defined()) return "";
  if (aggregate == Aggregate::kCount) return "1";
  if (Sums(aggregate) ? !argument.is(Kind::kNumber) : !argument.is_primitive())
    return std::string(kSpoiler);
  if (!std::isfinite(argument.number())) {
    context.Fail(Fail(ErrorCode::kInvalidArgument, "an aggregate is given NaN or an infinity"));
  }
  std::string term;
  if (Sums(aggregate)) {
    AppendLittleEndian(term, argument.number());
    return term;
  }
  AppendSortKey(term, argument);
  const std::int64_t integer = argument.integer().value_or(0);
  if (!document::FitsDouble(integer)) AppendLittleEndian(term, integer);
  if (aggregate == Aggregate::kMax) FlipBits(term, 0);
  return term;
}

GroupTally::GroupTally(std::span<const Aggregate> aggregates, std::string_view saved)
    : aggregates_(aggregates), totals_(aggregates.size()) {
  Unpacker in(saved);
  documents_ = in.Number();
  for (Totals& totals : totals_) totals = {in.Number(), in.Number(), ExactSum::Load(in)};
  while (!in.empty()) keys_.emplace_back(in.Bytes());
}

std::string GroupTally::Save() {
  Packer out;
  out.Number(documents_);
  for (Totals& totals : totals_) totals.sum.Save(out.Number(totals.terms).Number(totals.spoilers));
  for (const std::string& key : keys_) out.Bytes(key);
  return out.Finish();
}

Status GroupTally::Add(std::span<const std::string> keys, std::span<const std::string> terms,
                       Candidates& candidates) {
  if (is_empty()) keys_.assign(keys.begin(), keys.end());
  return Count(terms, 1, candidates);
}

Status GroupTally::Remove(std::span<const std::string> terms, Candidates& candidates) {
  return Count(terms, -1, candidates);
}

Status GroupTally::Count(std::span<const std::string> terms, int sign, Candidates& candidates) {
  documents_ += sign;
  for (std::size_t i = 0; i < aggregates_.size(); ++i) {
    const std::string& term = terms[i];
    if (term.empty()) continue;
    totals_[i].terms += sign;
    if (term == kSpoiler) {
      totals_[i].spoilers += sign;
    } else if (Sums(aggregates_[i])) {
      totals_[i].sum.Add(sign * LoadLittleEndian<double>(term));
    } else if (Picks(aggregates_[i])) {
      RETURN_IF_ERROR(candidates.Add(i, term, sign));
    }
  }
  return {};
}

Result<std::vector<Value>> GroupTally::Values(Candidates& candidates) {
  std::vector<Value> values;
  values.reserve(keys_.size() + aggregates_.size());
  for (const std::string& key : keys_) values.push_back(ParseJson(key));
  for (std::size_t i = 0; i < aggregates_.size(); ++i) {
    ASSIGN_OR_RETURN(values.emplace_back(), ValueOf(i, candidates));
  }
  return values;
}

Result<Value> GroupTally::ValueOf(std::size_t aggregate, Candidates& candidates) {
  auto& [terms, spoilers, sum] = totals_[aggregate];
  const Aggregate kind = aggregates_[aggregate];
  if (spoilers > 0) return Value();
  if (kind == Aggregate::kCount) return Value::Integer(terms);
  if (kind == Aggregate::kSum) return Value::Number(sum.Total());
  if (terms == 0) return Value();
  if (kind == Aggregate::kAverage) return Value::Number(sum.Total() / static_cast<double>(terms));
  ASSIGN_OR_RETURN(std::string least, candidates.Least(aggregate));
  return ValueOfCandidate(kind, std::move(least));
}

}  // namespace parallax::lang::nosql
