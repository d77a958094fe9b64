#include "import/csv_columns.h"

#include <algorithm>
#include <unordered_set>

#include "base/format.h"
#include "base/text.h"
#include "import/csv_cells.h"

namespace parallax::import {
namespace {

using Reading = ColumnProfile::Reading;
using Tally = ColumnProfile::Tally;

std::vector<CsvColumn> NameColumns(const CsvLayout& layout, std::span<const ColumnProfile> profiles,
                                   Sink& sink) {
  std::unordered_set<std::string> taken(layout.header.begin(), layout.header.end());
  StringMap<std::size_t> last_suffixes;
  std::vector<CsvColumn> columns;
  for (std::size_t index = 0; index < profiles.size(); ++index) {
    const std::string& original = layout.header[index];
    if (original.empty() && profiles[index].values == 0 && !profiles[index].markers) continue;
    const std::string stem = original.empty() ? Formatted("column{}", index + 1) : original;
    std::string name = stem;
    const auto [suffix, is_first] = last_suffixes.try_emplace(original, 1);
    if (!is_first || original.empty()) {
      while (!taken.insert(name).second) name = Formatted("{}_{}", stem, ++suffix->second);
    }
    if (name != original) {
      sink.Note(layout.header_line,
                Formatted("column {} has {}, so it is called '{}'; if the names are on "
                          "another line, pass --header-line",
                          index + 1, original.empty() ? "no name" : "a name that is taken",
                          Abbreviate(name)));
    }
    columns.push_back({.index = index, .name = std::move(name)});
  }
  return columns;
}

// True if the column is all numbers with one decimal mark, uses it, and does not fit the other.
bool Proves(const Reading& reading, const Reading& other) {
  return !reading.misfits && reading.fractions && other.misfits;
}

class TypeChooser {
 public:
  TypeChooser(char separator, std::span<const ColumnProfile> profiles, const CsvOptions& options,
              Sink& sink)
      : separator_(separator), options_(options), sink_(sink) {
    for (const ColumnProfile& profile : profiles) {
      file_has_points_ |= Proves(profile.point, profile.comma);
      // Where commas separate cells, "1,5" is as likely to be a list.
      file_has_commas_ |= separator != ',' && Proves(profile.comma, profile.point);
    }
  }

  Status Choose(const ColumnProfile& profile, CsvColumn& column) {
    const auto stated = options_.types.find(column.name);
    const bool is_stated = stated != options_.types.end();
    column.decimal_mark = ChooseMark(profile);
    const Reading& reading = column.decimal_mark == '.' ? profile.point : profile.comma;
    if (is_stated) {
      column.type = stated->second;
    } else if (column.name == "id" || profile.values == 0 || profile.codes) {
      column.type = ColumnType::kText;
    } else if (!profile.non_booleans) {
      column.type = ColumnType::kBoolean;
    } else if (!reading.misfits) {
      column.type = ColumnType::kNumber;
    } else {
      ExplainText(profile, reading, column.name);
    }

    if (column.type == ColumnType::kNumber) RETURN_IF_ERROR(CheckMark(profile, reading, column));
    if (column.type != ColumnType::kText && profile.markers) {
      Note(profile.markers, column.name,
           Formatted("was read as null (cells like it: {})", profile.markers.count),
           Formatted("to keep it, pass --type '{}=text'", column.name));
    }
    return {};
  }

 private:
  char ChooseMark(const ColumnProfile& profile) const {
    if (options_.decimal_mark) return *options_.decimal_mark;
    const std::uint64_t point = profile.point.misfits.count;
    const std::uint64_t comma = profile.comma.misfits.count;
    if (point == comma) return file_has_commas_ && !file_has_points_ ? ',' : '.';
    const bool allows_commas = file_has_commas_ || (separator_ != ',' && profile.comma.fractions);
    return comma < point && allows_commas ? ',' : '.';
  }

  // 1,234 needs another value to show what its comma is. So does 1.234, in the files of places that
  // separate cells with semicolons because they write decimal commas.
  Status CheckMark(const ColumnProfile& profile, const Reading& reading, const CsvColumn& column) {
    if (options_.decimal_mark) return {};
    const bool fits_both = profile.point.misfits.count == profile.comma.misfits.count;
    const bool doubts_points = separator_ == ';' || file_has_commas_;
    const Tally& doubtful = profile.comma.fractions || !doubts_points ? profile.comma.fractions
                                                                      : profile.point.fractions;
    if (fits_both && doubtful && file_has_points_ == file_has_commas_) {
      return Fail(ErrorCode::kInvalidArgument,
                  "'{0}' in column '{1}' on line {2} could have a decimal mark or a thousands "
                  "separator; pass --decimal point, --decimal comma or --type '{1}=text'",
                  doubtful.example, Abbreviate(column.name), doubtful.line);
    }
    if (reading.grouped) {
      Note(reading.grouped, column.name, "was read as a number with thousands separators",
           Formatted("if it is not, pass --decimal or --type '{}=text'", column.name));
    }
    return {};
  }

  // Speaks up if a column of text looks as though it was meant to be something else.
  void ExplainText(const ColumnProfile& profile, const Reading& reading, const std::string& name) {
    const auto is_exception = [&](const Tally& tally) { return 2 * tally.count <= profile.values; };
    const auto explain = [&](const Tally& tally, std::string_view type) {
      Note(tally, name, Formatted("is not a {}, so the whole column is text", type),
           Formatted("to reject such rows instead, pass --type '{}={}'", name, type));
    };
    if (!profile.comma.misfits && profile.comma.fractions && !options_.decimal_mark) {
      Note(reading.misfits, name, "makes the whole column text",
           "if it is a number, pass --decimal comma");
    } else if (profile.quantities && !profile.has_prose) {
      Note(profile.quantities, name, "has a unit, so the whole column is text",
           "to get numbers, save the column without units");
    } else if (is_exception(reading.misfits)) {
      explain(reading.misfits, "number");
    } else if (is_exception(profile.non_booleans)) {
      explain(profile.non_booleans, "boolean");
    }
  }

  void Note(const Tally& tally, std::string_view name, std::string_view what,
            std::string_view fix) {
    sink_.Note(tally.line,
               Formatted("'{}' in column '{}' {}; {}", tally.example, Abbreviate(name), what, fix));
  }

  char separator_;
  const CsvOptions& options_;
  Sink& sink_;
  bool file_has_points_ = false;
  bool file_has_commas_ = false;
};

}  // namespace

void ColumnProfile::Tally::Add(std::uint64_t cell_line, std::string_view cell) {
  if (count++ > 0) return;
  line = cell_line;
  example = Abbreviate(cell);
}

void ColumnProfile::Add(std::uint64_t line, std::string_view cell) {
  if (cell.empty()) return;
  const NumberForm with_point = ReadNumber(cell, '.', scratch);
  const NumberForm with_comma =
      with_point == NumberForm::kPlain ? with_point : ReadNumber(cell, ',', scratch);
  const bool is_number = IsNumber(with_point) || IsNumber(with_comma);
  if (!is_number && IsMissingMarker(cell)) {
    markers.Add(line, cell);
    return;
  }
  ++values;
  if (is_number || !ReadBoolean(cell)) non_booleans.Add(line, cell);
  if (!is_number && (with_point == NumberForm::kCode || with_comma == NumberForm::kCode)) {
    codes.Add(line, cell);
  }
  if (!is_number && !has_prose) {
    has_prose = !IsQuantity(cell);
    if (!has_prose) quantities.Add(line, cell);
  }
  for (const auto& [form, reading] : {std::pair(with_point, &point), {with_comma, &comma}}) {
    if (!IsNumber(form)) reading->misfits.Add(line, cell);
    if (form == NumberForm::kFraction) reading->fractions.Add(line, cell);
    if (form == NumberForm::kGrouped) reading->grouped.Add(line, cell);
  }
}

Result<std::vector<CsvColumn>> ChooseColumns(const CsvLayout& layout,
                                             std::span<const ColumnProfile> profiles,
                                             const CsvOptions& options, Sink& sink) {
  std::vector<CsvColumn> columns = NameColumns(layout, profiles, sink);
  for (const auto& [name, type] : options.types) {
    if (!std::ranges::contains(columns, name, &CsvColumn::name)) {
      return Fail(ErrorCode::kInvalidArgument, "--type names '{}', which is not a column", name);
    }
  }
  TypeChooser chooser(layout.separator, profiles, options, sink);
  for (CsvColumn& column : columns) RETURN_IF_ERROR(chooser.Choose(profiles[column.index], column));
  return columns;
}

}  // namespace parallax::import
