#include "cli/completion.h"

#include <map>
#include <print>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <CLI/CLI.hpp>

#include "base/text.h"

namespace parallax::cli {
namespace {

// Each gets lines of a word, a tab and its help, and offers file names if there are none.
constexpr std::string_view kBashScript = R"sh(_parallax() {
  local program=${1/#\~/$HOME}
  mapfile -t COMPREPLY < <("$program" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
}
complete -o default -F _parallax parallax
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef parallax
_parallax() {
  local -a offers
  offers=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  offers=("${(@)offers/$'\t'/:}")
  if (($#offers)); then _describe parallax offers; else compset -P '--*='; _files; fi
}
if [[ $funcstack[1] == _parallax ]]; then _parallax; else compdef _parallax parallax; fi
)sh";

constexpr std::string_view kFishScript = R"sh(function __parallax_offers
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    $program --complete $words[2..] "$current" 2>/dev/null
    or __fish_complete_path "$current"
end
complete -c parallax -f -a '(__parallax_offers)'
)sh";

// Follows the words before the cursor through the definitions.
class Completer {
 public:
  explicit Completer(const CLI::App& app) : command_(&app) {}

  void Pass(const std::string& word) {
    if (word == "=") return;  // Bash makes three words of --name=value.
    if (std::exchange(awaiting_value_, nullptr) != nullptr) return;
    if (word.size() > 1 && word.starts_with('-')) {
      const CLI::Option* option = command_->get_option_no_throw(word);
      if (option != nullptr && option->get_items_expected_max() > 0) awaiting_value_ = option;
    } else if (const CLI::App* inner = command_->get_subcommand_no_throw(word)) {
      command_ = inner;
      positionals_passed_ = 0;
    } else {
      ++positionals_passed_;
    }
  }

  // Prints the words that could be meant, and says whether there were any.
  bool Offer(const std::string& start) {
    start_ = start == "=" ? "" : start;
    if (awaiting_value_ != nullptr) {
      OfferChoices(awaiting_value_);
    } else if (const std::size_t equals = start.find('=');
               start.starts_with("--") && equals != std::string::npos) {
      OfferChoices(command_->get_option_no_throw(start.substr(0, equals)),
                   start.substr(0, equals + 1));
    } else if (start.starts_with('-')) {
      for (const CLI::Option* option : command_->get_options()) {
        for (const std::string& name : option->get_lnames())
          OfferWord("--" + name, option->get_description());
      }
    } else {
      for (const CLI::App* inner : command_->get_subcommands(nullptr)) {
        OfferWord(inner->get_name(), inner->get_description());
      }
      const auto positionals = command_->get_options(&CLI::Option::get_positional);
      if (positionals_passed_ < positionals.size()) OfferChoices(positionals[positionals_passed_]);
    }
    return has_offered_;
  }

 private:
  // CLI11 shows an option's choices only in the name of its type, as in TEXT:{json,csv}.
  void OfferChoices(const CLI::Option* option, const std::string& prefix = "") {
    const std::string type = option == nullptr ? "" : option->get_type_name();
    const std::size_t open = type.find('{');
    if (open == std::string::npos) return;
    const std::string choices = type.substr(open + 1, type.rfind('}') - open - 1);
    for (const std::string_view choice : Split(choices, ','))
      OfferWord(prefix + std::string(choice), "");
  }

  void OfferWord(std::string_view word, std::string_view help) {
    if (!word.starts_with(start_)) return;
    std::println("{}{}{}", word, help.empty() ? "" : "\t", help);
    has_offered_ = true;
  }

  const CLI::App* command_;
  const CLI::Option* awaiting_value_ = nullptr;
  std::size_t positionals_passed_ = 0;
  std::string start_;
  bool has_offered_ = false;
};

}  // namespace

void AddCompletion(CLI::App& app) {
  const std::map<std::string, std::string_view> scripts = {
      {"bash", kBashScript}, {"fish", kFishScript}, {"zsh", kZshScript}};
  app.add_subcommand("completion", "Print a script that completes these commands in a shell")
      ->add_option_function<std::string>(
          "SHELL", [scripts](const std::string& shell) { std::print("{}", scripts.at(shell)); })
      ->check(CLI::IsMember(scripts))
      ->required();
}

bool PrintCompletions(const CLI::App& app, std::span<char* const> words) {
  if (words.empty()) return false;
  Completer completer(app);
  for (const char* word : words.first(words.size() - 1)) completer.Pass(word);
  return completer.Offer(words.back());
}

}  // namespace parallax::cli
