#include "cli/json_file.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>

#include <boost/json/src.hpp>

#include "base/descriptor.h"
#include "base/limits.h"

namespace parallax::cli {
namespace {

// Gives strict JSON. An error quotes none of the text, which may hold a secret.
Result<std::string> WithoutComments(const std::string& text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return Fail(ErrorCode::kInvalidArgument, "this is UTF-16 text; save it as UTF-8");
  boost::system::error_code error;
  std::ignore = boost::json::parse(text, error);
  if (!error) return text;  // Writing it afresh would respell numbers, and hide a repeated name.
  boost::json::parse_options options;
  options.numbers = boost::json::number_precision::precise;
  options.allow_comments = options.allow_trailing_commas = true;
  boost::json::parser parser({}, options);
  const std::size_t read = parser.write(text, error);
  if (!error) return boost::json::serialize(parser.release());
  return Fail(ErrorCode::kInvalidArgument, "invalid JSON at line {}: {}",
              1 + std::ranges::count(std::string_view(text).substr(0, read), '\n'),
              error.message());
}

}  // namespace

Result<const document::Value*> ReadJsonFile(const std::filesystem::path& file,
                                            document::Parser& parser) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(
      file == "-" ? nullptr : std::fopen(file.c_str(), "rb"), std::fclose);
  std::FILE* input = file == "-" ? stdin : opened.get();
  if (input == nullptr) return FailedCall("open", file);
  std::string text(limits::kRequestBytes + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), input));
  if (std::ferror(input) != 0) return FailedCall("read", file);
  if (text.size() > limits::kRequestBytes) {
    return Fail(ErrorCode::kTooLarge, "{} is longer than the limit of {} bytes", file.string(),
                limits::kRequestBytes);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);  // Editors on Windows write this mark.
  Result<const document::Value*> json = WithoutComments(text).and_then(
      [&](const std::string& strict) { return parser.Parse(strict); });
  return json ? json : WithContext(file.string(), json.error());
}

}  // namespace parallax::cli
