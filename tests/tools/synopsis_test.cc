// The manual pages and completions, as groff, bash and zsh take them.
#include "base/text.h"
#include "support/process.h"

namespace zkch::test {
namespace {

std::string Printed(const std::string& program, const std::vector<std::string>& args) {
  const RunResult run = Tool(program, args);
  EXPECT_EQ(run.exit_code, 0) << run;
  return run.out;
}

TEST(SynopsisTest, TheManualHasEveryFlagOfTheHelp) {
  const std::vector<std::vector<std::string>> commands{
      {"zkch-orphans"}, {"zkch-rmtask"}, {"zkch", "drop-host"}, {"zkch", "sql", "ddl"}};
  for (std::vector<std::string> words : commands) {
    const RunResult page = RunProgram({"groff", "-man", "-ww", "-Tascii", "-P-cbou"}, {},
                                      Printed(words[0], {"--manual"}));
    EXPECT_EQ(page.err, "");
    EXPECT_THAT(page.out, AllOf(HasSubstr(Join(words, " ") + " "), HasSubstr("EXIT STATUS")));
    words.emplace_back("--help");
    const std::string help = Printed(words[0], {words.begin() + 1, words.end()});
    for (const std::string_view line : Split(help, '\n')) {
      if (!line.starts_with("  --")) continue;
      EXPECT_THAT(page.out, HasSubstr(std::string(line.substr(2, line.find(' ', 2) - 2))));
    }
  }
}

class CompletionTest : public ::testing::TestWithParam<std::string> {
 protected:
  // What the shell offers at the end of `line`, in a directory that holds one file.
  std::string Offers(const std::string& line) {
    const std::string program = line.substr(0, line.find(' '));
    WriteText(scripts_ / ("_" + program), Printed(program, {"--completion", GetParam()}));
    WriteText(files_ / "last night.dump", "");
    const RunResult run =
        RunProgram({"timeout", "60", GetParam(), "-c", GetParam() == "bash" ? kBash : kZsh, "shell",
                    files_.path(), scripts_.path(), program, line});
    EXPECT_EQ(run.err, "");
    return run.out;
  }

 private:
  static constexpr const char* kBash = R"(
    cd "$1"; . "$2/_$3"
    read -ra COMP_WORDS <<<"$4"; [[ $4 != *' ' ]] || COMP_WORDS+=('')
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    read -r _ _ function _ < <(complete -p "$3")
    $function; printf '%s\n' "${COMPREPLY[@]}")";
  // zsh completes only on a terminal. Keys typed before its prompt would go to the terminal's
  // driver.
  static constexpr const char* kZsh = R"(
    cd "$1"; zmodload zsh/zpty; TERM=xterm zpty inner zsh -f -i
    setup="fpath=($2 \$fpath); autoload compinit; compinit -u -D; LISTMAX=999"
    zpty -w inner "$setup; bindkey -e; bindkey '^T' list-choices; PS1=RE''ADY"
    zpty -r inner seen '*READY*'
    zpty -wn inner "$4"$'\x14\x15'"echo DO''NE"$'\n'
    zpty -r inner seen '*DONE*'; print -r -- "$seen")";

  TempDir scripts_;
  TempDir files_;
};

TEST_P(CompletionTest, OffersCommandsFlagsValuesAndFiles) {
  EXPECT_THAT(Offers("zkch drop-"), AllOf(HasSubstr("drop-host"), Not(HasSubstr("doctor"))));
  EXPECT_THAT(Offers("zkch sql "), AllOf(HasSubstr("ddl"), Not(HasSubstr("doctor"))));
  EXPECT_THAT(Offers("zkch drop-host ch-3 --a"), HasSubstr("--apply"));
  EXPECT_THAT(Offers("zkch doctor --"), AllOf(HasSubstr("--server"), Not(HasSubstr("--apply"))));
  EXPECT_THAT(Offers("zkch-orphans --format "), AllOf(HasSubstr("json"), HasSubstr("text")));
  EXPECT_THAT(Offers("zkch-rmtask --from "), HasSubstr("night.dump"));
  EXPECT_THAT(Offers("zkch-rmtask --root "), Not(HasSubstr("night.dump")));
}

INSTANTIATE_TEST_SUITE_P(Shells, CompletionTest, ::testing::Values("bash", "zsh"));

TEST(SynopsisTest, ApplyDoesNotPromiseADryRun) {
  EXPECT_THAT(Printed("zkch", {"undo", "--help"}), HasSubstr("only show the plan"));
  EXPECT_THAT(Printed("zkch", {"apply", "--help"}), Not(HasSubstr("only show the plan")));
}

TEST(SynopsisTest, AnotherShellIsBadUsage) {
  const RunResult run = Tool("zkch", {"--completion", "fish"});
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_THAT(run.err, HasSubstr("'fish' is neither bash nor zsh"));
}

}  // namespace
}  // namespace zkch::test
