#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

// A compact form for records that only Parallax reads: numbers and byte strings, one after another.
namespace parallax {

class Packer {
 public:
  Packer& Number(std::int64_t number);
  Packer& Bytes(std::string_view bytes);

  std::string Finish() { return std::move(out_); }

 private:
  std::string out_;
};

// Reads fields in the order that they were packed. Past the end, each is zero or empty.
class Unpacker {
 public:
  explicit Unpacker(std::string_view packed) : rest_(packed) {}

  std::int64_t Number();
  std::string_view Bytes();  // Points into what was packed.

  bool empty() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

}  // namespace parallax
