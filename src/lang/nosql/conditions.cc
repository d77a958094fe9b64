#include "lang/nosql/conditions.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/limits.h"

namespace parallax::lang::nosql {
namespace {

using Op = Expression::Op;
using Intervals = std::vector<Interval>;

bool HasArrayStep(const Path& path) { return std::ranges::any_of(path, &Step::is_any_element); }

Interval AllOfKind(const Value& example) {
  const std::string key = IdentityOf(example.is(Kind::kBoolean) ? Value::Boolean(false) : example);
  return {key.substr(0, 1), std::string(1, static_cast<char>(key[0] + 2))};
}

Interval StartingWith(std::string_view prefix) {
  std::string low = IdentityOf(Value::String(std::string(prefix)));
  low.pop_back();
  return {low, low + "\xFF\xFF"};  // With one FF, it would pass for Interval::Only(low).
}

// Sorts them, drops the empty ones and merges those that overlap.
Intervals Normalize(Intervals intervals) {
  std::ranges::sort(intervals, {}, &Interval::low);
  Intervals merged;
  for (Interval& next : intervals) {
    if (next.low >= next.high) continue;
    if (merged.empty() || next.low >= merged.back().high) {
      merged.push_back(std::move(next));
    } else if (next.high > merged.back().high) {
      merged.back().high = std::move(next.high);
    }
  }
  return merged;
}

Intervals Overlap(const Intervals& a, const Intervals& b) {
  Intervals shared;
  for (auto x = a.begin(), y = b.begin(); x != a.end() && y != b.end();) {
    shared.emplace_back(std::max(x->low, y->low), std::min(x->high, y->high));
    ++(x->high < y->high ? x : y);
  }
  return Normalize(std::move(shared));
}

// Flattens the children, and joins the matches that are on one path.
Condition Combine(Condition::Kind kind, std::vector<Condition> parts) {
  const bool is_and = kind == Condition::Kind::kAnd;
  Condition all{.kind = kind};
  std::map<Path, std::size_t> index_of_path;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Condition part = std::move(parts[i]);
    if (!is_and && part.is_always_true()) return {};
    if (part.kind == kind) {
      std::ranges::move(part.children, std::back_inserter(parts));
      continue;
    }
    // Two elements of an array may each meet one half of an AND.
    const bool can_join =
        part.kind == Condition::Kind::kMatch && !(is_and && HasArrayStep(part.path));
    const std::size_t index =
        can_join ? index_of_path.try_emplace(part.path, all.children.size()).first->second
                 : all.children.size();
    if (index == all.children.size()) {
      all.children.push_back(std::move(part));
    } else if (Intervals& intervals = all.children[index].intervals; is_and) {
      intervals = Overlap(intervals, part.intervals);
    } else {
      std::ranges::move(part.intervals, std::back_inserter(intervals));
    }
  }
  for (Condition& child : all.children) child.intervals = Normalize(std::move(child.intervals));
  if (all.children.size() == 1) return std::move(all.children.front());
  return all.children.empty() ? Condition() : all;
}

class Extractor {
 public:
  // What must hold for `select` to have a match.
  Condition OfSelect(const Select& select) {
    std::vector<Condition> parts;
    for (const Source& source : select.sources) {
      std::optional<Path> path = PathOf(source.collection);
      if (source.collection.op == Op::kOnlyRow) {
        const Select& inner = *source.collection.subquery;
        parts.push_back(OfSubquery(inner));
        // A test of the rows says nothing of which documents a limit would count.
        if (!inner.limit) path = PathOf(inner.projection);
      }
      if (path && source.iterates) path->push_back({.is_any_element = true});
      if (path) paths_[source.slot] = *std::move(path);
    }
    if (select.where) parts.push_back(OfPredicate(*select.where));
    return Combine(Condition::Kind::kAnd, std::move(parts));
  }

  // Where in the document the value comes from, if it is taken straight from there.
  std::optional<Path> PathOf(const Expression& expression) {
    if (expression.op == Op::kSlot) {
      const auto found = paths_.find(expression.slot);
      if (found == paths_.end()) return std::nullopt;
      for (const Step& step : found->second) {
        if (!Afford(sizeof step + step.property.size())) return std::nullopt;
      }
      return found->second;
    }
    const bool is_element =
        expression.op == Op::kIndex && expression.operands[1].op == Op::kConstant;
    if (expression.op != Op::kProperty && !is_element) return std::nullopt;
    std::optional<Path> path = PathOf(expression.operands[0]);
    if (path) path->push_back({expression.name, is_element});
    return path;
  }

  // What must hold for `predicate` to be true.
  Condition OfPredicate(const Expression& predicate) {
    const auto& operands = predicate.operands;
    if (predicate.op == Op::kAnd || predicate.op == Op::kOr) {
      std::vector<Condition> parts;
      parts.reserve(operands.size());
      for (const Expression& operand : operands) parts.push_back(OfPredicate(operand));
      return Combine(predicate.op == Op::kAnd ? Condition::Kind::kAnd : Condition::Kind::kOr,
                     std::move(parts));
    }
    if (predicate.op == Op::kAnyRow) return OfSubquery(*predicate.subquery);
    if (predicate.op == Op::kAmong) return Among(PathOf(operands[0]), predicate.constant);
    if (predicate.op == Op::kCall) return OfCall(predicate);
    return Equals(PathOf(predicate), Value::Boolean(true));
  }

 private:
  // A bare aggregate gives a row even if nothing matches.
  Condition OfSubquery(const Select& select) {
    return select.is_grouped() && select.group_by.empty() ? Condition() : OfSelect(select);
  }

  Condition OfCall(const Expression& call) {
    const std::string_view name = call.function->name;
    if (call.operands.empty()) return {};
    if (name == "=" || name == "<" || name == "<=" || name == ">" || name == ">=")
      return OfComparison(call);
    const std::optional<Path> path = PathOf(call.operands[0]);
    if (!path) return {};
    if (name.starts_with("ARRAY_CONTAINS")) return OfMembership(call, *path);
    if (name == "NOT") return Equals(path, Value::Boolean(false));
    if (name == "IS_NULL") return Equals(path, Value::Null());
    if (name == "IS_BOOL") return Match(path, {AllOfKind(Value::Boolean(true))});
    if (name == "IS_NUMBER") return Match(path, {AllOfKind(Value::Number(0))});
    if (name == "IS_STRING") return Match(path, {StartingWith("")});
    const Value second = ConstantAt(call, 1);
    const Value third = ConstantAt(call, 2);
    if (name == "BETWEEN")
      return Combine(Condition::Kind::kAnd,
                     {Bound(path, second, false, true), Bound(path, third, true, true)});
    if (!second.is(Kind::kString) || !Afford(second.bytes())) return {};
    const bool heeds_case = call.operands.size() == 2 || third.is_false();
    if (name == "STARTSWITH" && heeds_case) return Match(path, {StartingWith(second.string())});
    if (name == "StringEquals" && heeds_case) return Equals(path, second);
    if (name != "LIKE" || (call.operands.size() > 2 && !third.is(Kind::kString))) return {};
    const std::string_view pattern = second.string();
    const std::size_t escape =
        third.string().empty() ? pattern.size() : pattern.find(third.string());
    return Match(path,
                 {StartingWith(pattern.substr(0, std::min(pattern.find_first_of("%_["), escape)))});
  }

  Condition OfComparison(const Expression& call) {
    const std::string_view name = call.function->name;
    const bool is_mirrored = call.operands[0].op == Op::kConstant;
    const std::optional<Path> path = PathOf(call.operands[is_mirrored ? 1 : 0]);
    const Value bound = ConstantAt(call, is_mirrored ? 0 : 1);
    if (name == "=") return Equals(path, bound);
    return Bound(path, bound, name.starts_with('<') != is_mirrored, name.ends_with('='));
  }

  Condition OfMembership(const Expression& call, Path path) {
    path.push_back({.is_any_element = true});
    const std::size_t end = call.calls("ARRAY_CONTAINS") ? 2 : call.operands.size();
    std::vector<Condition> parts;
    for (std::size_t i = 1; i < end; ++i) parts.push_back(Holds(path, ConstantAt(call, i)));
    return Combine(call.calls("ARRAY_CONTAINS_ANY") ? Condition::Kind::kOr : Condition::Kind::kAnd,
                   std::move(parts));
  }

  // An object matches, in whole or in part, only if its primitive properties do.
  Condition Holds(const Path& path, const Value& wanted) {
    if (!wanted.is(Kind::kObject)) return Equals(path, wanted);
    std::vector<Condition> parts;
    wanted.ForEach([&](std::string_view name, const Value& property) {
      Path inner = path;
      inner.push_back({std::string(name)});
      parts.push_back(Equals(inner, property));
      return Afford(name.size());
    });
    return Combine(Condition::Kind::kAnd, std::move(parts));
  }

  static Value ConstantAt(const Expression& call, std::size_t index) {
    const bool is_constant =
        index < call.operands.size() && call.operands[index].op == Op::kConstant;
    return is_constant ? call.operands[index].constant : Value();
  }

  bool IsKey(const Value& value) {
    return value.is_primitive() && std::isfinite(value.number()) &&
           Afford(2 * value.bytes() + sizeof(Interval));
  }

  Condition Equals(const std::optional<Path>& path, const Value& value) {
    return IsKey(value) ? Match(path, {Interval::Only(IdentityOf(value))}) : Condition();
  }

  Condition Among(const std::optional<Path>& path, const Value& choices) {
    Intervals intervals;
    const bool are_keys = choices.ForEach([&](std::string_view, const Value& choice) {
      if (!IsKey(choice)) return false;
      intervals.push_back(Interval::Only(IdentityOf(choice)));
      return true;
    });
    return are_keys ? Match(path, std::move(intervals)) : Condition();
  }

  Condition Bound(const std::optional<Path>& path, const Value& bound, bool is_upper,
                  bool is_inclusive) {
    if (!IsKey(bound)) return {};
    Interval interval = AllOfKind(bound);
    const Interval point = Interval::Only(IdentityOf(bound));
    (is_upper ? interval.high : interval.low) = is_upper == is_inclusive ? point.high : point.low;
    return Match(path, {interval});
  }

  Condition Match(const std::optional<Path>& path, Intervals intervals) {
    if (!path || path->empty()) return {};
    for (const Step& step : *path) {
      if (!Afford(sizeof step + step.property.size())) return {};
    }
    return {.kind = Condition::Kind::kMatch,
            .path = *path,
            .intervals = Normalize(std::move(intervals))};
  }

  // A query can use one long parameter many times. Past a point, saying less is cheaper.
  bool Afford(std::size_t bytes) { return (spent_bytes_ += bytes) <= limits::kComputedTextBytes; }

  std::map<std::size_t, Path> paths_ = {{kDocumentSlot, Path()}};
  std::size_t spent_bytes_ = 0;
};

}  // namespace

Condition ConditionOf(const Select& select) { return Extractor().OfSelect(select); }

bool MayNarrow(const Expression& predicate) {
  const Condition condition = Extractor().OfPredicate(predicate);
  return !condition.is_always_true() && condition.intervals != Intervals{StartingWith("")};
}

std::vector<Ordering> OrderOf(const Select& select) {
  Extractor extractor;
  extractor.OfSelect(select);
  std::vector<Ordering> order;
  for (const SortKey& key : select.order_by) {
    std::optional<Path> path = extractor.PathOf(key.expression);
    if (!path || path->empty() || HasArrayStep(*path) || InputSpansDocuments(select)) return {};
    order.emplace_back(*std::move(path), key.is_descending);
  }
  return order;
}

}  // namespace parallax::lang::nosql
