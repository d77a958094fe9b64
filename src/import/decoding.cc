#include "import/decoding.h"

#include <array>
#include <memory>
#include <string_view>

#include <arrow/util/compression.h>
#include <unicode/ucnv.h>

#include "import/arrow_result.h"

namespace parallax::import {
namespace {

constexpr std::string_view kGzipMagic = "\x1F\x8B";

// Arrow's CompressedInputStream would drop the good bytes of a read that fails.
class Unzipper {
 public:
  explicit Unzipper(Window& zipped) : zipped_(&zipped) {}

  Result<std::size_t> operator()(std::span<char> buffer) {
    while (true) {
      const std::string_view bytes = zipped_->Peek();
      if (!decompressor_ || decompressor_->IsFinished()) {
        if (bytes.empty()) return zipped_->status().transform([] { return 0UZ; });
        RETURN_IF_ERROR(StartMember());
      }
      const auto* from = reinterpret_cast<const std::uint8_t*>(bytes.data());
      auto* to = reinterpret_cast<std::uint8_t*>(buffer.data());
      ASSIGN_OR_RETURN(const auto step,
                       FromArrow(kDamaged, decompressor_->Decompress(std::ssize(bytes), from,
                                                                     std::ssize(buffer), to)));
      zipped_->Skip(step.bytes_read);
      if (step.bytes_written > 0) return step.bytes_written;
      if (step.bytes_read == 0 && !decompressor_->IsFinished()) {
        RETURN_IF_ERROR(Status(zipped_->status()));
        return Fail(ErrorCode::kCorruption, "the gzip data is truncated");
      }
    }
  }

 private:
  static constexpr std::string_view kDamaged = "the gzip data is damaged";

  // Files joined by cat, or written in parallel, have several members.
  Status StartMember() {
    ASSIGN_OR_RETURN(const auto codec,
                     FromArrow(kDamaged, arrow::util::Codec::Create(arrow::Compression::GZIP)));
    ASSIGN_OR_RETURN(decompressor_, FromArrow(kDamaged, codec->MakeDecompressor()));
    return {};
  }

  Window* zipped_;
  std::shared_ptr<arrow::util::Decompressor> decompressor_;
};

class Transcoder {
 public:
  Transcoder(Window& text, std::string encoding, UErrorCode& error)
      : text_(text),
        encoding_(std::move(encoding)),
        from_(ucnv_open(encoding_.c_str(), &error)),
        to_(ucnv_open("UTF-8", &error)) {
    ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                        &error);
  }

  Result<std::size_t> Read(std::span<char> buffer) {
    while (true) {
      const std::string_view bytes = text_.Peek();
      RETURN_IF_ERROR(Status(text_.status()));
      const char* in = bytes.data();
      char* out = buffer.data();
      UErrorCode error = U_ZERO_ERROR;
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, out + buffer.size(), &in,
                     in + bytes.size(), pivot_.begin(), &pivot_read_, &pivot_written_, pivot_.end(),
                     /*reset=*/0, /*flush=*/bytes.empty() ? 1 : 0, &error);
      text_.Skip(in - bytes.data());
      if (U_FAILURE(error) != 0 && error != U_BUFFER_OVERFLOW_ERROR) {
        return Fail(ErrorCode::kInvalidArgument, "the text is not in the encoding {}", encoding_);
      }
      if (out != buffer.data() || bytes.empty()) return out - buffer.data();
    }
  }

 private:
  Window& text_;
  const std::string encoding_;
  const icu::LocalUConverterPointer from_;
  const icu::LocalUConverterPointer to_;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_read_ = pivot_.begin();
  UChar* pivot_written_ = pivot_.begin();
};

}  // namespace

bool IsGzip(Window& bytes) { return bytes.Head(kGzipMagic.size()) == kGzipMagic; }

Window::Source Gunzip(Window& zipped) { return Unzipper(zipped); }

Result<Window::Source> ToUtf8(Window& text, const std::string& encoding) {
  UErrorCode error = U_ZERO_ERROR;
  auto transcoder = std::make_shared<Transcoder>(text, encoding, error);
  if (U_FAILURE(error) != 0) {
    return Fail(ErrorCode::kUnsupported, "the encoding {} is not supported", encoding);
  }
  return [transcoder](std::span<char> buffer) { return transcoder->Read(buffer); };
}

Window& SkipByteOrderMark(Window& text) {
  if (text.Head(kByteOrderMark.size()) == kByteOrderMark) text.Skip(kByteOrderMark.size());
  return text;
}

}  // namespace parallax::import
