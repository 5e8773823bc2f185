#include "tests/frontends/cli/workspace.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "frontends/workflows/output/restart.h"

namespace wholestep::testing {
namespace {

nlohmann::json json_entry(const std::filesystem::path& file, const std::string& pointer) {
  return nlohmann::json::parse(read_text(file)).at(nlohmann::json::json_pointer(pointer));
}

}  // namespace

std::string small_deck_with(std::string_view old_text, std::string_view new_text) {
  return std::string(small_deck).replace(small_deck.find(old_text), old_text.size(), new_text);
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Arguments steps(std::int64_t count) { return {"--set", "time.steps=" + std::to_string(count)}; }

Arguments set(const Arguments& assignments) {
  Arguments flags;
  for (const std::string& assignment : assignments) flags.insert(flags.end(), {"--set", assignment});
  return flags;
}

Process Workspace::launch(const Arguments& arguments, Surroundings surroundings) const {
  surroundings.environment.insert(environment_.begin(), environment_.end());
  surroundings.launcher = launcher_;
  return {folder_.path(), arguments, surroundings};
}

Outcome Workspace::run(const Arguments& flags) const { return study("run", flags); }

Outcome Workspace::study(const std::string& name, const Arguments& flags) const {
  Outcome outcome = try_study(name, flags);
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return outcome;
}

std::int64_t Workspace::restart_step() const {
  return std::filesystem::exists(output("restart.npz")) ? workflows::read_restart(output("restart.npz")).step : -1;
}

double Workspace::number(const std::string& suffix, const std::string& pointer) const {
  return json_entry(output(suffix), pointer).get<double>();
}

std::vector<double> Workspace::numbers(const std::string& suffix, const std::string& pointer) const {
  return json_entry(output(suffix), pointer).get<std::vector<double>>();
}

std::string Workspace::text(const std::string& suffix, const std::string& pointer) const {
  return json_entry(output(suffix), pointer).get<std::string>();
}

std::map<std::string, std::string> Workspace::all_output() const {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path("output"))) {
    if (entry.is_regular_file()) files[entry.path().filename()] = read_text(entry.path());
  }
  return files;
}

workflows::Setup prepared(const std::filesystem::path& deck, const Arguments& overrides) {
  const Observer nobody;
  workflows::Reporter reporter(nobody);
  return prepare(load(deck, overrides), {}, workflows::Use::ensemble, reporter);
}

void check_mentions(const std::string& text, const std::vector<std::string>& phrases) {
  for (const std::string& phrase : phrases) {
    CHECK_MESSAGE(text.find(phrase) != std::string::npos, "'", phrase, "' is not in: ", text);
  }
}

void check_refusal(const Outcome& outcome, const std::vector<std::string>& phrases) {
  CHECK_MESSAGE(outcome.status == 2, outcome.err);
  CHECK(outcome.out.empty());
  check_mentions(outcome.err, phrases + Arguments{"wholestep: error: "});
}

void check_failure(const Outcome& outcome, const std::vector<std::string>& phrases) {
  CHECK_MESSAGE(outcome.status == 1, outcome.err);
  check_mentions(outcome.err, phrases + Arguments{"wholestep: error: "});
}

void check_same_results(const Workspace& a, const Workspace& b) {
  CHECK((a.final_fields() == b.final_fields()));
  const io::HistoryReader first = a.history();
  const io::HistoryReader second = b.history();
  REQUIRE(first.steps() == second.steps());
  CHECK(first.times() == second.times());
  CHECK(first.trace("energy") == second.trace("energy"));
  std::int64_t equal_frames = 0;
  for (std::int64_t i = 0; i < first.records(); ++i) {
    if (first.frame("vorticity", i) == second.frame("vorticity", i)) ++equal_frames;
  }
  CHECK(equal_frames == first.records());
}

double relative_error(const Array& ours, const Array& expected) {
  REQUIRE(ours.shape() == expected.shape());
  const Array wide = ours.astype(DType::float64);
  double difference = 0;
  double scale = 0;
  for (std::int64_t i = 0; i < expected.size(); ++i) {
    const double error = std::abs(wide.values<double>()[i] - expected.values<double>()[i]);
    if (std::isnan(error)) return error;
    difference = std::max(difference, error);
    scale = std::max(scale, std::abs(expected.values<double>()[i]));
  }
  return difference / scale;
}

double relative_error(double ours, double expected) { return std::abs(ours / expected - 1); }

}  // namespace wholestep::testing
