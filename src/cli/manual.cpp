#include "cli/manual.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <vector>

namespace ctrace::cli {
namespace {

std::vector<const CLI::App*> commands_of(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

std::vector<std::string> flags_of(const CLI::Option& option) {
  std::vector<std::string> flags;
  for (const std::string& name : option.get_snames()) flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

bool takes_value(const CLI::Option& option) { return option.get_expected_max() != 0; }

// The option's literal choices, without placeholders such as SIZE.
std::string choices_of(const CLI::Option& option) {
  std::vector<std::string> words = CLI::detail::split(option.get_type_name(), '|');
  for (std::string& word : words) word.resize(std::min(word.size(), word.find_first_of(":[")));
  std::erase_if(words, [](const std::string& word) {
    return word.empty() || std::islower(static_cast<unsigned char>(word[0])) == 0;
  });
  return fmt::to_string(fmt::join(words, " "));
}

std::string escaped(std::string_view text, const std::map<char, std::string_view>& escapes) {
  std::string result;
  for (const char c : text) result += escapes.contains(c) ? escapes.at(c) : std::string_view(&c, 1);
  return result;
}

std::string roff(std::string_view text) {
  return "\\&" + escaped(text, {{'\\', "\\e"}, {'-', "\\-"}, {'\n', "\n.br\n\\&"}}) + "\n";
}

std::string man_page(const CLI::App& app) {
  std::string page =
      ".TH CUPTI-TRACE 1 \"\" \"cupti-trace " CTRACE_VERSION
      "\"\n.nh\n.ad l\n.SH NAME\n"
      "cupti-trace \\- show what is in CUDA graphs, where their time goes and why they fail\n.SH SYNOPSIS\n" +
      roff("cupti-trace [OPTIONS] [--] PROGRAM [ARGS...]\ncupti-trace COMMAND [OPTIONS] ARGUMENTS") +
      ".SH COMMANDS\n";
  for (const CLI::App* command : commands_of(app)) {
    page += ".SS " + command->get_name() + "\n" + roff(command->get_description() + ".");
    for (const CLI::Option* option : command->get_options()) {
      if (option == command->get_help_ptr()) continue;
      const std::string name =
          option->nonpositional() ? fmt::to_string(fmt::join(flags_of(*option), ", ")) : option->get_name();
      page += ".TP\n" + roff(name + (takes_value(*option) ? " " + option->get_type_name() : "")) +
              roff(option->get_description());
    }
    if (!command->get_footer().empty()) page += ".PP\n" + roff(command->get_footer());
  }
  return page + ".SH EXIT STATUS\n" +
         roff(
             "run exits with the status of the traced program. The other commands exit with 0 on success, "
             "with 1 if check, diff or doctor found a problem or a difference, and with 2 for bad usage, "
             "unreadable input or a recording that is too incomplete for a verdict.") +
         ".SH SEE ALSO\n" + roff("The manual in share/doc/cupti-trace, under the same prefix as this page.");
}

std::string bash_completion(const CLI::App& app) {
  std::string names;
  std::string values;
  std::string flags;
  std::string before_values;  // of run
  for (const CLI::App* command : commands_of(app)) {
    names += (names.empty() ? "" : " ") + command->get_name();
    std::vector<std::string> all;
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& flag : flags_of(*option)) {
        all.push_back(flag);
        if (!takes_value(*option)) continue;
        values += fmt::format("    '{} {}') words='{}' ;;\n", command->get_name(), flag, choices_of(*option));
        if (command->get_name() == "run") before_values += flag + " ";
      }
      if (!option->nonpositional() && !choices_of(*option).empty())
        flags += fmt::format("    '{} '*) [[ $COMP_CWORD == 3 ]] && words='{}' ;;&\n", command->get_name(),
                             choices_of(*option));
    }
    flags += fmt::format("    '{} '*) [[ $word == -* ]] && words='{}' ;;\n", command->get_name(),
                         fmt::join(all, " "));
  }
  return fmt::format(R"(_cupti_trace() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} command=run words= at
  local before_values=' = : {3}'
  [[ $word == = ]] && word=
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $COMP_CWORD -gt 1 && ' {0} ' == *" ${{COMP_WORDS[1]}} "* ]] && command=${{COMP_WORDS[1]}}
  COMPREPLY=()
  for ((at = 1; at < COMP_CWORD; ++at)); do # the words after the program are its own
    [[ $command == run && ${{COMP_WORDS[at]}} != @(-*|=|:|run) && $before_values != *" ${{COMP_WORDS[at - 1]}} "* ]] && return
  done
  [[ $COMP_CWORD == 1 ]] && words='{0}'
  case "$command $before" in
{1}{2}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  if [[ $command == run && ${{#COMPREPLY[@]}} == 0 && $word == [[:alpha:]]* && $before_values != *" $before "* ]]; then
    mapfile -t COMPREPLY < <(compgen -c -- "$word")
  fi
}}
complete -o default -F _cupti_trace cupti-trace
)",
                     names, values, flags, before_values);
}

std::string zsh_text(const std::string& help) {
  return escaped(help.substr(0, help.find('\n')),
                 {{'\'', R"('\'')"}, {'[', "\\["}, {']', "\\]"}, {':', "\\:"}, {'`', ""}});
}

std::string zsh_completion(const CLI::App& app) {
  std::string names;
  std::string cases;
  for (const CLI::App* command : commands_of(app)) {
    names += fmt::format("\n  '{}:{}'", command->get_name(), zsh_text(command->get_description()));
    cases += "  " + command->get_name() + ") _arguments -S";
    for (const CLI::Option* option : command->get_options()) {
      const std::string choices = choices_of(*option);
      const std::string value =
          takes_value(*option) ? ":value:" + (choices.empty() ? "_files" : "(" + choices + ")") : "";
      for (const std::string& flag : flags_of(*option))
        cases += fmt::format(" \\\n    '*{}{}[{}]{}'", flag, !value.empty() && flag.size() > 2 ? "=" : "",
                             zsh_text(option->get_description()), value);
    }
    cases += command->get_name() == "run" ? " '*::program:_normal' ;;\n" : " '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef cupti-trace
local -a subcommands=({})
local subcommand=run
if ((CURRENT == 2)); then
  _describe command subcommands
elif [[ -n ${{(M)subcommands:#$words[2]:*}} ]]; then
  subcommand=$words[2]
  shift words
  ((CURRENT--))
fi
case $subcommand in
{}esac
)",
                     names, cases);
}

}  // namespace

std::string manual_of(const CLI::App& app, const std::string& form) {
  if (form == "man") return man_page(app);
  return form == "bash" ? bash_completion(app) : zsh_completion(app);
}

}  // namespace ctrace::cli
