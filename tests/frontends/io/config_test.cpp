#include "frontends/io/config/config.h"

#include <doctest/doctest.h>

#include "frontends/io/file.h"
#include "tests/frontends/io/support.h"

namespace wholestep::testing {
namespace {

using config::Config;

config::Settings settings_of(Config tree) {
  const config::Key table = tree["table"];
  CHECK(table["count"].integer(0) == 3);
  CHECK(table["width"].positive_real() == 0.5);
  CHECK(table["flag"].boolean());
  CHECK(table["names"].texts() == std::vector<std::string>{"a", "1"});
  CHECK(table["sizes"].reals() == std::vector{1.0, 2.5});
  CHECK(table["kind"].defaults_to("plain").one_of({"plain", "other"}) == "plain");
  CHECK(table["depth"].defaults_to(std::int64_t{2}).integer(1) == 2);
  tree.finish();
  return tree.settings();
}

TEST_CASE("TOML, YAML and --set make the same tree") {
  const ScratchFolder folder;
  io::write_file(folder / "a.yaml", "table:\n  count: 3\n  width: .5\n  flag: yes\n  names: [a, 1]\n  sizes: [1, 2.5]");
  const config::Settings yaml = settings_of(Config(folder / "a.yaml", {}, config::Syntax::yaml));
  CHECK(yaml == settings_of(Config::from_toml("[table]\ncount = 3\nwidth = 0.5\nflag = true\nnames = ['a', '1']",
                                              {"table.sizes=[1, 2.5]"})));
}

TEST_CASE("text in memory has lines, and paths from the working folder") {
  Config tree = Config::from_toml("mesh = 'a/b.nc'\nsizes = [1, nan]\nmehs = 1");
  CHECK(tree["mesh"].file() == std::filesystem::current_path() / "a/b.nc");
  CHECK_FAILS(tree["sizes"].reals(), InputError, "<text>:2: sizes must hold finite numbers");
  CHECK_FAILS(tree.finish(), InputError, "<text>:3: unknown key 'mehs'; the nearest valid name is 'mesh'");
}

TEST_CASE("a long name in YAML is not copied without limit") {
  std::string text = "? " + std::string(100'000, 'x') + "\n:\n";
  for (int i = 0; i < 1000; ++i) text += "  " + std::to_string(i) + ": 0\n";
  CHECK_FAILS(config::parse_document(text, "a.yaml", config::Syntax::yaml), InputError, "nested or repeated too much");
}

}  // namespace
}  // namespace wholestep::testing
