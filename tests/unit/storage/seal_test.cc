#include <memory>
#include <random>
#include <string>

#include <gtest/gtest.h>

#include "base/format.h"
#include "base/memory_file.h"
#include "lake/delta_checkpoint.h"
#include "lake/sealed_json.h"
#include "lake/sealed_parquet.h"
#include "support/check.h"

namespace parallax::lake {
namespace {

using test::Must;

Result<std::string> ReadUnsealed(std::string bytes) {
  ASSIGN_OR_RETURN(const auto file,
                   Unseal(std::make_unique<MemoryFile>(std::move(bytes)), Seal::kRequired));
  std::string contents(file->size(), '\0');
  RETURN_IF_ERROR(file->ReadAt(0, contents));
  return contents;
}

template <typename Read>
void ExpectAnyDamageIsFound(const std::string& bytes, std::size_t step, const Read& read) {
  ASSERT_TRUE(read(bytes));
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    ASSERT_FALSE(read(flipped)) << at;
    ASSERT_FALSE(read(bytes.substr(0, at))) << at;
  }
}

TEST(Seal, CoversEveryByteOfParquet) {
  std::mt19937_64 random(1);
  for (const int files : {1, 3000}) {
    std::string actions;
    for (int i = 0; i < files; ++i)
      actions += Formatted("{{\"add\":{{\"path\":\"{:x}{:x}\"}}}}\n", random(), random());
    const std::string bytes = Must(EncodeCheckpoint(actions));
    EXPECT_EQ(Must(DecodeCheckpoint(std::make_unique<MemoryFile>(bytes))), actions);
    ExpectAnyDamageIsFound(bytes, files == 1 ? 1 : 37, ReadUnsealed);
  }
}

TEST(Seal, CoversEveryByteOfJson) {
  const std::string text = SealJson(R"({"commitInfo":{"timestamp":1}})", kCommitOpening);
  ExpectAnyDamageIsFound(text, 1, [](const std::string& bytes) {
    return CheckSealedJson(MemoryFile(bytes), kCommitOpening, Seal::kRequired);
  });
}

}  // namespace
}  // namespace parallax::lake
