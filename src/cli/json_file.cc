#include "cli/json_file.h"

#include <cstdio>
#include <memory>
#include <string>

#include "base/descriptor.h"
#include "base/limits.h"

namespace parallax::cli {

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
  Result<const document::Value*> json = parser.Parse(text);
  return json ? json : WithContext(file.string(), json.error());
}

}  // namespace parallax::cli
