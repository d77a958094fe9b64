#include "lake/field_names.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"

namespace parallax::lake {
namespace {

// Ours, then the columns that Spark and delta-rs add to a table while they read it.
constexpr auto kReservedInFiles = std::to_array<std::string_view>(
    {kSequenceColumn, kResidualColumn, "_metadata", "_tmp_metadata_row_index",
     "__delta_internal_is_row_deleted", "__delta_internal_row_index", "__delta_rs_file_id__",
     "__delta_rs_path"});

// Spark refuses these in a Parquet column's name, and a dot would read as a path.
std::string Escape(std::string name) {
  const auto is_refused = [](char c) {
    return static_cast<unsigned char>(c) <= ' ' || std::string_view(",;{}()=:`\".").contains(c);
  };
  std::ranges::replace_if(name, is_refused, '_');
  return name;
}

template <typename Predicate>
std::string FreeName(const std::string& wanted, Predicate is_taken) {
  std::string name = wanted;
  for (int number = 2; is_taken(name); ++number) name = Formatted("{}_{}", wanted, number);
  return name;
}

}  // namespace

// Java, and so Spark, also takes the Turkish dotless and dotted letters for an i.
std::string FoldAsSpark(std::string_view name) {
  std::string folded = FoldCase(name);
  for (const std::string_view letter : {"\u0131", "i\u0307"}) {
    for (auto at = folded.find(letter); at != std::string::npos; at = folded.find(letter, at)) {
      folded.replace(at, letter.size(), "i");
    }
  }
  return folded;
}

void FieldNames::Name(Field& field, bool is_sibling) const {
  std::string wanted = field.key.empty() ? "_" : field.key;
  if (is_sibling) wanted.append(kSiblingMark).append(FamilyName(field.type));
  field.name = FreeName(wanted, [&](const std::string& name) {
    const std::string folded = FoldCase(name);
    return names_.contains(folded) || (is_root_ && folded == kOverflowColumn);
  });
  field.stored_name = FreeName(Escape(field.name), [&](const std::string& name) {
    const std::string folded = FoldAsSpark(name);
    return stored_names_.contains(folded) ||
           (is_root_ && std::ranges::contains(kReservedInFiles, folded));
  });
}

void FieldNames::Add(const Field& field) {
  names_.emplace(FoldCase(field.name), names_.size());
  stored_names_.insert(FoldAsSpark(field.stored_name));
}

bool FieldNames::Reclaim(Field& added, Field& holder) {
  if (holder.name != added.key || holder.key == added.key) return false;
  std::swap(added.name, holder.name);
  std::swap(added.has_namesake, holder.has_namesake);
  return true;
}

std::optional<std::size_t> FieldNames::Find(std::string_view name) const {
  const auto found = names_.find(FoldCase(name));
  return found == names_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace parallax::lake
