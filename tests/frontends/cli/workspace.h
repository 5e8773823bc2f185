#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/io/history.h"
#include "frontends/io/npz.h"
#include "frontends/workflows/case/setup.h"
#include "tests/frontends/cli/process.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {

/// Nonlinear, not square, and stable for any number of steps. Tests of messages count on its line numbers.
inline constexpr std::string_view small_deck = R"toml([model]
kind = "hasegawa-wakatani"
[mesh]
nx = 16
ny = 8
lx = { expr = "2pi" }
ly = { expr = "4*pi" }
[parameters]
kappa = 0.0
nu = 0.0
[time]
dt = 0.01
steps = 10
[fields.vorticity]
function = { expr = "sin(x)*cos(y) + 0.5*cos(2*x + y/2)" }
[fields.density]
noise = { amplitude = 0.1, seed = 3 }
[output]
every = 2
)toml";

/// small_deck with one piece of its text replaced.
[[nodiscard]] std::string small_deck_with(std::string_view old_text, std::string_view new_text);

[[nodiscard]] std::string repeated(std::string_view text, int count);

/// Arguments that keep a run going until it is stopped, writing restart files as often as it can.
inline const Arguments endless{"--set", "time.steps=1e15", "--set", "output.restart_seconds=1e-6"};

inline const Arguments resume{"--resume"};

[[nodiscard]] Arguments operator+(Arguments first, const Arguments& second);
[[nodiscard]] Arguments steps(std::int64_t count);
/// "--set" before each assignment.
[[nodiscard]] Arguments set(const Arguments& assignments);

/// A folder that holds case.toml, where the command runs and leaves its results in output/.
class Workspace {
 public:
  explicit Workspace(std::string_view deck = small_deck) { write_text(path("case.toml"), deck); }

  [[nodiscard]] std::filesystem::path path(std::string_view name) const { return folder_ / name; }
  /// Such as output("final.npz").
  [[nodiscard]] std::filesystem::path output(const std::string& suffix) const { return path("output/case_" + suffix); }

  /// For all later commands.
  void set_environment(const Environment& variables) { environment_ = variables; }
  void set_launcher(const Arguments& launcher) { launcher_ = launcher; }

  [[nodiscard]] Outcome command(const Arguments& arguments) const { return launch(arguments).wait(); }
  [[nodiscard]] Process start(const Arguments& flags = {}, const Surroundings& surroundings = {}) const {
    return launch(Arguments{"run", "case.toml"} + flags, surroundings);
  }
  [[nodiscard]] Outcome try_run(const Arguments& flags = {}) const { return start(flags).wait(); }
  /// Ends the test unless the run succeeds.
  Outcome run(const Arguments& flags = {}) const;

  /// The same for another command, such as study("grad", flags).
  [[nodiscard]] Process start_study(const std::string& name, const Arguments& flags = {}) const {
    return launch(Arguments{name, "case.toml"} + flags);
  }
  [[nodiscard]] Outcome try_study(const std::string& name, const Arguments& flags = {}) const {
    return start_study(name, flags).wait();
  }
  Outcome study(const std::string& name, const Arguments& flags = {}) const;

  [[nodiscard]] io::Npz final_fields() const { return io::read_npz(output("final.npz")); }
  [[nodiscard]] io::HistoryReader history() const { return io::HistoryReader(output("history.nc")); }
  /// -1 if there is no restart file yet.
  [[nodiscard]] std::int64_t restart_step() const;
  /// From a JSON output, by pointer: number("uq.json", "/seconds/total").
  [[nodiscard]] double number(const std::string& suffix, const std::string& pointer) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& suffix, const std::string& pointer) const;
  [[nodiscard]] std::string text(const std::string& suffix, const std::string& pointer) const;
  [[nodiscard]] double summary_number(const std::string& pointer) const { return number("summary.json", pointer); }
  [[nodiscard]] std::string summary_text(const std::string& pointer) const { return text("summary.json", pointer); }
  /// The bytes of every file directly in output/, by name.
  [[nodiscard]] std::map<std::string, std::string> all_output() const;

 private:
  [[nodiscard]] Process launch(const Arguments& arguments, Surroundings surroundings = {}) const;

  ScratchFolder folder_;
  Environment environment_;
  Arguments launcher_;
};

/// A deck as a run would take it up, in this process.
[[nodiscard]] workflows::Setup prepared(const std::filesystem::path& deck, const Arguments& overrides = {});

void check_mentions(const std::string& text, const std::vector<std::string>& phrases);
/// Exit status 2, with an error that has each of the phrases.
void check_refusal(const Outcome& outcome, const std::vector<std::string>& phrases);
/// Exit status 1, with an error that has each of the phrases.
void check_failure(const Outcome& outcome, const std::vector<std::string>& phrases);
/// The same final fields and the same history, to the last bit.
void check_same_results(const Workspace& a, const Workspace& b);

/// max |ours - expected| / max |expected|.
[[nodiscard]] double relative_error(const Array& ours, const Array& expected);
[[nodiscard]] double relative_error(double ours, double expected);

}  // namespace wholestep::testing
