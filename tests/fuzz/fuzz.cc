#include "fuzz.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <simdjson.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file_system.h"
#include "support/check.h"

namespace parallax::fuzz {
namespace {

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  bool is_text;
};

constexpr auto kTargets = std::to_array<Target>({
    {"copy", FuzzCopy, true},
    {"dataflow", FuzzDataFlow, true},
    {"document", FuzzDocument, true},
    {"http", FuzzHttp, true},
    {"kql", FuzzKql, true},
    {"mongo_command", FuzzMongoCommand, true},
    {"mongo_message", FuzzMongoMessage, false},
    {"nosql", FuzzNoSql, true},
    {"settings", FuzzSettings, true},
    {"stored_file", FuzzStoredFile, true},
    {"tds", FuzzTds, false},
    {"text_file", FuzzTextFile, true},
    {"tsql", FuzzTsql, true},
});

// All targets are in one program, since each link of the whole server is costly.
const Target& ChosenTarget() {
  static const auto target =
      std::ranges::find(kTargets, std::filesystem::current_path().filename(), &Target::name);
  Require(target != kTargets.end(), "the working folder must be named after a target");
  return *target;
}

// So that an address in an input is never contacted.
void ForbidSockets() {
  auto filter = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
  const sock_fprog program{filter.size(), filter.data()};
  Require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "the kernel has no seccomp filters");
}

}  // namespace

void Require(bool holds, std::string_view evidence, std::source_location where) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: requirement failed: %.*s\n", where.file_name(), where.line(),
               static_cast<int>(evidence.size()), evidence.data());
  std::abort();
}

// Not by our own parser, which also refuses repeated names and deep nesting.
void RequireJson(std::string_view text, std::source_location where) {
  simdjson::dom::parser parser;
  const simdjson::error_code error = parser.parse(text.data(), text.size()).error();
  // Nor is a number's size a matter of syntax.
  const bool is_long = error == simdjson::NUMBER_ERROR || error == simdjson::BIGINT_ERROR;
  Require(error == simdjson::SUCCESS || is_long, text, where);
}

std::string Contents(const std::filesystem::path& file) {
  return test::Must(FileSystem::Local().ReadWhole(file));
}

void Save(const std::filesystem::path& file, std::string_view contents) {
  std::filesystem::create_directories(file.parent_path());
  std::filesystem::remove(file);  // Cutting a file short would make the kernel sync the new one.
  std::ofstream(file, std::ios::binary) << contents;
}

}  // namespace parallax::fuzz

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most_bytes);

// Threads in the background would starve beside other targets, and here they are the foreground.
int setpriority(__priority_which_t, id_t, int) noexcept { return 0; }

int LLVMFuzzerInitialize(int*, char***) {
  parallax::fuzz::ForbidSockets();
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most_bytes,
                                    unsigned seed) {
  if (!parallax::fuzz::ChosenTarget().is_text || seed % 4 == 0)
    return LLVMFuzzerMutate(data, size, most_bytes);
  char* const text = reinterpret_cast<char*>(data);
  return parallax::fuzz::MutateTokens({text, size}, seed).copy(text, most_bytes);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) parallax::fuzz::ChosenTarget().run({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // extern "C"
