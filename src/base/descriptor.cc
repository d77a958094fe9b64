#include "base/descriptor.h"

#include <system_error>

#include <fcntl.h>
#include <unistd.h>

namespace parallax {

Result<Descriptor> Descriptor::Open(const std::filesystem::path& path, int flags) {
  const int number = ::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (number < 0) return FailedCall("open", path);
  return Descriptor(number);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::unexpected<Error> FailedCall(std::string_view verb, const std::filesystem::path& path,
                                  int error_number) {
  return Fail(error_number == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIo, "cannot {} {}: {}",
              verb, path.string(), std::generic_category().message(error_number));
}

}  // namespace parallax
