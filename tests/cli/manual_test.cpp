// The manual's commands, examples and links, the man page and the completions.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cctype>
#include <deque>
#include <set>

#include "recording/folder.h"
#include "tests/support/expected.h"
#include "tests/support/standin.h"

namespace ctrace::test {
namespace {

using testing::HasSubstr;

std::vector<std::string> commands_in(const fs::path& page) {
  std::vector<std::string> commands;
  for (bool inside = false; const std::string& line : lines_of(read_file(page))) {
    if (line.starts_with("```")) {
      inside = line == "```sh";
    } else if (inside && !line.starts_with("scripts/")) {  // the scripts build and run these tests
      commands.push_back(line);
    }
  }
  return commands;
}

// Each page's commands run in turn in one folder. The programs in them are the stand-in or, for the quick
// start with CTRACE_TEST_GPU, the real ones.
class Docs : public WithStandin {
 protected:
  void SetUp() override {
    fs::create_directories(folder_ / "bin");
    fs::create_directories(folder_ / "build/release/examples");
    fs::create_symlink(kSourceFolder / "examples", folder_ / "examples");
    fs::create_symlink(kCommand, folder_ / "bin/cupti-trace");
    add_program("bin/browser", R"(exec curl --silent --noproxy '*' --output /dev/null "${1#*url=}")");
  }

  void add_program(const std::string& name, const std::string& script) const {
    write_file(folder_ / name, "#!/bin/sh\n" + script + "\n");
    fs::permissions(folder_ / name, fs::perms::owner_all);
  }

  void add_standins() const {
    // The stand-in ends with kProgramStatus where a real program ends with 0.
    add_program("bin/python3", fmt::format(R"(script=basic
[ "$1" = serve.py ] && [ -d server.ctrace ] && script=serves
[ "$2" = --layers=17 ] && script=three-kernels
"{}" $script
[ $? = {} ])",
                                           kStandinProgram, kProgramStatus));
    for (const char* name : {"bin/torchrun", "bin/vulkan_launches", "build/release/examples/branches"})
      add_program(name, "exec python3");
    add_program("bin/srun", R"(SLURM_STEP_ID=0 exec "$@")");
  }

  void run_page(const fs::path& page, bool on_gpu) {
    std::deque<Subprocess> servers;
    for (const std::string& line : commands_in(page)) {
      const bool is_server = line.ends_with(" &");
      Invocation shell = here({"sh", "-c", "exec " + line.substr(0, line.size() - (is_server ? 2 : 0))});
      if (on_gpu) shell.variables.clear();
      shell.variables.insert(shell.variables.end(), variables_.begin(), variables_.end());
      shell.variables.insert(
          shell.variables.end(),
          {"PATH=" + (folder_ / "bin").string() + ":" + std::getenv("PATH"), "BROWSER=browser"});
      shell.words.insert(shell.words.begin(), {"env", "-u", "SSH_CONNECTION"});
      if (is_server) {
        servers.emplace_back(shell).await_output("awaiting 1");
        continue;
      }
      const size_t before = recordings();
      const Outcome outcome = run(shell);
      SCOPED_TRACE(line + "\n" + outcome.out + outcome.err);
      // The quick start compares models of different depths.
      EXPECT_EQ(outcome.status, line == "cupti-trace diff model deeper" ? 1 : 0);
      // `run` has the program's status even if it recorded nothing.
      const bool traces = line.find("cupti-trace -") != std::string::npos;
      EXPECT_EQ(recordings(), before + (traces ? 1 : 0));
      ++commands_run_;
    }
    for (const char* request : {"1", "2", "3"}) write_file(folder_ / request, "");
    for (Subprocess& server : servers) EXPECT_EQ(server.wait().status, 0);
  }

  [[nodiscard]] size_t recordings() const {
    size_t count = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_.path()))
      count += entry.path().extension() == ".ctrace" && !files_in(entry).empty() ? 1 : 0;
    return count;
  }

  std::vector<std::string> variables_;
  size_t commands_run_ = 0;
};

class Page : public Docs, public testing::WithParamInterface<fs::path> {};

TEST_P(Page, ItsCommandsWork) {
  add_standins();
  const fs::path page = GetParam().stem();
  if (page == "the-page" || page == "reports" || page == "steps" || page == "tables")
    fs::copy(fixture("decode"), folder_ / "run.ctrace");
  if (page == "diff" || page == "ci") {
    for (const std::string name : {"before", "old-1", "old-2", "old-3"})
      fs::copy(fixture("decode-plain"), folder_ / (name + ".ctrace"));
    for (const std::string name : {"after", "new-1", "new-2", "new-3"})
      fs::copy(fixture("decode-plain-again"), folder_ / (name + ".ctrace"));
  }
  if (page == "light-engine" || page == "faults-and-hangs" || page == "production") {
    const fs::path wrappers = kBuildFolder / "tests/wrappers";
    add_program("bin/python3",
                fmt::format("LD_LIBRARY_PATH='{0}' exec '{0}/graph_program' routes", wrappers.string()));
    variables_ = {"CUPTI_TRACE_ENGINE=light"};
  }
  run_page(GetParam(), /*on_gpu=*/false);
  EXPECT_GT(commands_run_, 0);
}

std::vector<fs::path> all_pages() {
  std::vector<fs::path> pages = {kSourceFolder / "README.md"};
  for (const fs::directory_entry& entry : fs::directory_iterator(kSourceFolder / "docs")) {
    if (entry.path().extension() == ".md") pages.push_back(entry);
  }
  std::ranges::sort(pages);
  return pages;
}

std::vector<fs::path> pages_with(const std::string& fence) {
  std::vector<fs::path> pages = all_pages();
  std::erase_if(
      pages, [&](const fs::path& page) { return read_file(page).find(fence + "\n") == std::string::npos; });
  return pages;
}

std::vector<fs::path> pages_with_commands() {
  std::vector<fs::path> pages = pages_with("```sh");
  std::erase_if(pages, [](const fs::path& page) { return commands_in(page).empty(); });
  return pages;
}

std::string name_of_page(const testing::TestParamInfo<fs::path>& test) {
  std::string name = test.param.stem();
  std::erase(name, '-');
  return name;
}
INSTANTIATE_TEST_SUITE_P(Docs, Page, testing::ValuesIn(pages_with_commands()), name_of_page);

// A `console` block holds "$ COMMAND", which is run in the source folder, and what it prints. If its last
// line is "...", it shows the output up to the first empty line.
class Examples : public Docs, public testing::WithParamInterface<fs::path> {
 protected:
  [[nodiscard]] std::string real_block(const std::vector<std::string>& block) const {
    const std::string& prompt = block.at(0);
    EXPECT_THAT(prompt, testing::StartsWith("$ cupti-trace "));
    const std::string printed =
        run({.words = {"sh", "-c", "exec 2>&1; " + prompt.substr(2)},
             .folder = kSourceFolder,
             .variables = {"PATH=" + (folder_ / "bin").string() + ":" + std::getenv("PATH")}})
            .out;
    const size_t end = block.back() == "..." ? printed.find("\n\n") : std::string::npos;
    return prompt + "\n" + (end == std::string::npos ? printed : printed.substr(0, end) + "\n...\n");
  }
};

TEST_P(Examples, AreWhatTheirCommandsPrint) {
  std::string page;
  std::vector<std::string> block;
  for (bool inside = false; const std::string& line : lines_of(read_file(GetParam()))) {
    if (inside && line != "```") {
      block.push_back(line);
      continue;
    }
    if (inside) {
      const std::string real = real_block(block);
      if (!is_refreshing()) {
        EXPECT_EQ(text_of_lines(block), real) << "if the change is meant, run scripts/refresh-expected.sh";
      }
      page += real;
      block.clear();
    }
    inside = line == "```console";
    page += line + "\n";
  }
  ASSERT_THAT(block, testing::IsEmpty()) << "a block is not closed";
  if (!is_refreshing()) return;
  // Other tests are reading the page.
  const fs::path part = GetParam().string() + ".part";
  write_file(part, page);
  fs::rename(part, GetParam());
}
INSTANTIATE_TEST_SUITE_P(Docs, Examples, testing::ValuesIn(pages_with("```console")), name_of_page);

std::vector<std::string> lines_outside_code_blocks(const fs::path& page) {
  std::vector<std::string> lines;
  for (bool inside = false; const std::string& line : lines_of(read_file(page))) {
    if (line.starts_with("```")) {
      inside = !inside;
    } else if (!inside) {
      lines.push_back(line);
    }
  }
  return lines;
}

// The anchors that GitHub gives a page's headings.
std::set<std::string> anchors_in(const fs::path& page) {
  std::set<std::string> anchors;
  for (const std::string& line : lines_outside_code_blocks(page)) {
    const size_t level = line.find_first_not_of('#');
    if (level == 0 || level == std::string::npos || line[level] != ' ') continue;
    std::string anchor;
    for (const char letter : line.substr(level + 1)) {
      const auto code = static_cast<unsigned char>(letter);
      if (letter == ' ') {
        anchor += '-';
      } else if (std::isalnum(code) != 0 || letter == '-' || letter == '_') {
        anchor += static_cast<char>(std::tolower(code));
      }
    }
    anchors.insert(anchor);
  }
  return anchors;
}

// The targets of a page's links and images, without those on the web.
std::vector<std::string> links_in(const fs::path& page) {
  std::vector<std::string> links;
  for (const std::string& line : lines_outside_code_blocks(page)) {
    bool in_code = false;
    for (size_t at = 0; at < line.size(); ++at) {
      if (line[at] == '`') in_code = !in_code;
      if (in_code || line.compare(at, 2, "](") != 0) continue;
      const std::string link = line.substr(at + 2, line.find(')', at) - at - 2);
      if (link.find("://") == std::string::npos) links.push_back(link);
    }
  }
  return links;
}

TEST(Manual, EveryLinkLeadsToAFileAndHeadingThatExist) {
  for (const fs::path& page : all_pages()) {
    for (const std::string& link : links_in(page)) {
      const size_t hash = link.find('#');
      const fs::path target = hash == 0 ? page : page.parent_path() / link.substr(0, hash);
      EXPECT_TRUE(fs::exists(target) &&
                  (hash == std::string::npos || anchors_in(target).contains(link.substr(hash + 1))))
          << page.filename().string() << " links to " << link;
    }
  }
}

TEST(Manual, ReadmeLinksToEveryPage) {
  const std::vector<std::string> links = links_in(kSourceFolder / "README.md");
  for (const fs::path& page : all_pages()) {
    if (page.filename() == "README.md") continue;
    EXPECT_THAT(links, testing::Contains("docs/" + page.filename().string()));
  }
}

TEST_F(Docs, QuickStartWorksOnAGpu) {
  if (std::getenv("CTRACE_TEST_GPU") == nullptr || run_command({"doctor"}).status != 0)
    GTEST_SKIP() << "needs a GPU";
  fs::create_symlink(kBuildFolder / "examples/branches", folder_ / "build/release/examples/branches");
  run_page(kSourceFolder / "docs/quick-start.md", /*on_gpu=*/true);
  for (const char* name : {"native", "model", "jitted"}) {
    const Outcome report = run_command({"report", folder_ / name, "--report=kernels", "--format=csv"});
    EXPECT_GT(lines_of(report.out).size(), 1) << name << " has no kernel with a time";
  }
}

TEST_F(Docs, ManPageIsValidAndCommandsNamesEachOfItsFlags) {
  const Outcome page =
      run({.words = {"man", "--warnings", "--local-file", kBuildFolder / "share/man/man1/cupti-trace.1"},
           .variables = {"MANWIDTH=200", "LC_ALL=C"}});
  EXPECT_EQ(page.err, "");
  EXPECT_THAT(page.out, HasSubstr("--format text|csv|json"));
  std::string manual;
  for (const char* name : {"commands", "reports"})
    manual += read_file(kSourceFolder / "docs" / (std::string(name) + ".md"));
  for (size_t at = 0; (at = page.out.find(" --", at + 1)) != std::string::npos;) {
    const std::string flag =
        page.out.substr(at + 1, page.out.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", at + 1) - at - 1);
    // As a whole word, or --capture-range-end would stand for --capture-range.
    EXPECT_TRUE(testing::Value(manual, testing::ContainsRegex(flag + "[^a-z-]"))) << flag;
  }
}

TEST_F(Docs, BashCompletesCommandsFlagsAndValues) {
  const auto complete = [](std::vector<std::string> typed) {
    typed.insert(
        typed.begin(),
        {"bash", "-c",
         R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _cupti_trace; echo "${COMPREPLY[*]}")",
         kBuildFolder / "share/bash-completion/completions/cupti-trace", "cupti-trace"});
    return run({.words = typed}).out;
  };
  EXPECT_EQ(complete({"d"}), "diff dump doctor\n");
  EXPECT_EQ(complete({"--vu"}), "--vulkan\n");
  EXPECT_EQ(complete({"report", "--report", "cr"}), "critical-path\n");
  EXPECT_EQ(complete({"--graph-trace", "=", "n"}), "node\n");
  EXPECT_EQ(complete({"check", "file"}), "\n");
  EXPECT_EQ(complete({"ctl", "run", "st"}), "start stop\n");
  EXPECT_THAT(complete({"-o", "name", "mkdi"}), HasSubstr("mkdir"));
  EXPECT_EQ(complete({"-o", "name", "python3", "--vu"}), "\n");
}

TEST_F(Docs, ZshCompletesCommandsFlagsAndValues) {
  // In a terminal of its own, where the Tab key works.
  const char* script = R"(zmodload zsh/zpty; zpty shell zsh -f
    zpty -w shell "fpath=($0 \$fpath); autoload compinit; compinit -uD; cupti-trace() { echo \"got \$*.\" }"
    zpty -w shell $'cupti-trace repo\t--rep\tcr\t'; zpty -w shell $'cupti-trace --vu\t--graph-tr\tn\t'; zpty -w shell exit
    zpty -r shell)";
  const Outcome outcome =
      run({.words = {"zsh", "-f", "-c", script, kBuildFolder / "share/zsh/site-functions"},
           .folder = folder_.path(),
           .variables = {"TERM=xterm"}});
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("got report --report=critical-path."),
                                          HasSubstr("got --vulkan --graph-trace=node.")));
}

}  // namespace
}  // namespace ctrace::test
