#include "common/build_systems/scripts.hpp"

#include <fmt/core.h>

#include <re2/re2.h>
#include <algorithm>
#include "common/smoke/settings.hpp"
#include "common/text.hpp"

namespace cufarm::systems {

Words joined(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

std::string announce(const Words& command) {
  return "printf '$ %s\\n' " + text::shell_line(Words{text::shell_line(command)});
}

std::string step(const Words& command) { return announce(command) + "\n" + text::shell_line(command); }

std::string shell_step(const std::string& command) { return step({"sh", "-ec", command}); }

std::string keep_going(const Words& scripts) {
  std::string all = "status=0\n";
  for (const auto& script : scripts) all += fmt::format("(\n{}\n) || status=$?\n", script);
  return all + "[ $status = 0 ] || exit $status\n";
}

FoundTest make_test(const std::string& target, const Words& arguments) {
  const auto make = text::shell_line(joined({"make", target}, arguments));
  // Nothing tells a test's compiles from its runs. So the builder does both, and ignores that the runs find no GPU. Of
  // its new files only programs and libraries stay, since any other may be a result. The recipe may not remove those.
  constexpr std::string_view kKeepsPrograms = R"sh(mkdir -p "$TMPDIR/keep" && cat >"$TMPDIR/keep/rm" <<'END'
#!/bin/sh
for word; do
  [ ! -f "$word" ] || [ ! -x "$word" ] || [ "$(head -c 4 "$word")" != "$(printf '\177ELF')" ] && set -- "$@" "$word"
  shift
done
exec /bin/rm -f "$@"
END
chmod +x "$TMPDIR/keep/rm" && PATH=$TMPDIR/keep:$PATH
)sh";
  const auto prepare = fmt::format(R"sh(list() {{ find . -type f -print0 | sort -z; }}
list >"$TMPDIR/before"
{} -k -i
list | comm -z -13 "$TMPDIR/before" - | xargs -0 -r sh -c 'for file; do
  case $file in *.o | *.a | *.l[oa] | *.cubin | *.fatbin | *.ptx) ;; *) [ -x "$file" ] || /bin/rm "$file" ;; esac
done' sh)sh",
                                   make);
  // Equal times keep make from compiling again. A target that only compiles has tested nothing, unless it is a program.
  const auto run = fmt::format(R"(touch . && find . -exec touch -h -r . {{}} +
if {0} -n 2>&1 | grep -Eqv '^(g?make\b|echo |mkdir |\S*(nvcc|cc|\+\+) )[^;&|]*$'; then {0}
elif [ -f {1} ] && [ -x {1} ]; then ./{1}
else exit {2}; fi)",
                               make, target, kSkippedStatus);
  return {"make " + target, std::string(kKeepsPrograms) + prepare, std::string(kKeepsPrograms) + run};
}

std::vector<FoundTest> find_pytests(const BuiltProject& project) {
  static const RE2 test(R"((?m)^\s*(?:async +)?def test)", RE2::Latin1);
  if (!RE2::PartialMatch(project.source.read_all(R"(test_.*\.py|.*_test\.py)"), test)) return {};
  return {{.name = "pytest",
           .command = fmt::format("cd {} && python3 -m pytest -q --continue-on-collection-errors",
                                  text::shell_line(Words{"../src/" + project.source.settings.subdir}))}};
}

}  // namespace cufarm::systems
