#pragma once

#include <span>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

// A shell's script runs `parallax --complete WORD...` at each Tab. That reads the definitions of
// the commands, so an installed script never goes stale.
namespace parallax::cli {

// Adds the command that prints the scripts.
void AddCompletion(CLI::App& app);

// The last of `words` is the one being typed. False if there is nothing to offer.
bool PrintCompletions(const CLI::App& app, std::span<char* const> words);

}  // namespace parallax::cli
